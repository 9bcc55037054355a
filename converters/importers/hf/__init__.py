"""Language models of the Llama family, from Hugging Face checkpoints."""
