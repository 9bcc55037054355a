package org.picoinfer;

/** How to choose a reply's tokens. Immutable: {@code new GenerateOptions().withMaxTokens(64)}. */
public final class GenerateOptions {
    int maxTokens;
    float temperature;
    int topK;
    float topP = 1;
    float repetitionPenalty = 1;
    Long seed;

    /** The likeliest token each time, until the model stops or the context is full. */
    public GenerateOptions() {}

    public GenerateOptions withMaxTokens(int maxTokens) {
        GenerateOptions next = copyIf(maxTokens >= 1, "maxTokens", maxTokens, "1 or more");
        next.maxTokens = maxTokens;
        return next;
    }

    /** Above 0 to draw tokens at random; 1 keeps the model's own probabilities. */
    public GenerateOptions withTemperature(float temperature) {
        boolean sound = temperature >= 0 && !Float.isInfinite(temperature);
        GenerateOptions next = copyIf(sound, "temperature", temperature, "0 or more");
        next.temperature = temperature;
        return next;
    }

    /** Draw among this many of the likeliest tokens; 0 for all. */
    public GenerateOptions withTopK(int topK) {
        GenerateOptions next = copyIf(topK >= 0, "topK", topK, "0 or more");
        next.topK = topK;
        return next;
    }

    /** Draw among the fewest likeliest tokens that have this share of the probability. */
    public GenerateOptions withTopP(float topP) {
        GenerateOptions next = copyIf(topP > 0 && topP <= 1, "topP", topP, "above 0, up to 1");
        next.topP = topP;
        return next;
    }

    /** Above 1 to make tokens that are already in the context less likely. */
    public GenerateOptions withRepetitionPenalty(float penalty) {
        boolean sound = penalty > 0 && !Float.isInfinite(penalty);
        GenerateOptions next = copyIf(sound, "repetitionPenalty", penalty, "above 0");
        next.repetitionPenalty = penalty;
        return next;
    }

    /** Repeat the same draws. Without a seed, each reply has a random one. */
    public GenerateOptions withSeed(long seed) {
        GenerateOptions next = copy();
        next.seed = seed;
        return next;
    }

    private GenerateOptions copyIf(boolean sound, String name, Number value, String rule) {
        if (!sound) {
            throw new IllegalArgumentException(name + " is " + value + ", but must be " + rule + ".");
        }
        return copy();
    }

    private GenerateOptions copy() {
        GenerateOptions next = new GenerateOptions();
        next.maxTokens = maxTokens;
        next.temperature = temperature;
        next.topK = topK;
        next.topP = topP;
        next.repetitionPenalty = repetitionPenalty;
        next.seed = seed;
        return next;
    }
}
