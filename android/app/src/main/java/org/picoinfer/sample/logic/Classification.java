package org.picoinfer.sample.logic;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;

/** What the classifier made of a picture, and what that cost. */
public final class Classification {
    /** Sorts with the best first. */
    static final class Guess implements Comparable<Guess> {
        final String label;
        final float score;

        Guess(String label, float score) {
            this.label = label;
            this.score = score;
        }

        @Override
        public int compareTo(Guess other) {
            return Float.compare(other.score, score);
        }
    }

    private final List<Guess> guesses;
    private final long nanoseconds;
    private final long ramBytes;
    private final List<String> kernels;

    Classification(List<Guess> guesses, long nanoseconds, long ramBytes, List<String> kernels) {
        this.guesses = guesses;
        this.nanoseconds = nanoseconds;
        this.ramBytes = ramBytes;
        this.kernels = kernels;
    }

    /** The text that the screen shows. */
    public String report() {
        StringBuilder text = new StringBuilder();
        for (Guess guess : guesses) {
            text.append(format("%-12s%5.1f%%\n", guess.label, 100 * guess.score));
        }
        text.append(format("\nLatency  %.3f ms (median)\n", nanoseconds / 1e6));
        text.append(format("RAM      %,d bytes\n\nKernels\n", ramBytes));
        for (String kernel : new LinkedHashSet<>(kernels)) {
            text.append("  ").append(kernel).append('\n');
        }
        return text.toString();
    }

    private static String format(String pattern, Object... values) {
        return String.format(Locale.US, pattern, values);
    }
}
