"""The primitive operators, a family to a module. Importers lower everything to these."""
