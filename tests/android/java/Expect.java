import java.util.Objects;

/** Assertions. */
final class Expect {
    interface Action {
        void run() throws Exception;
    }

    static void equal(Object actual, Object expected) {
        if (!Objects.deepEquals(actual, expected)) {
            throw new AssertionError(actual + " is not " + expected);
        }
    }

    static void matches(String text, String pattern) {
        if (!java.util.regex.Pattern.compile(pattern).matcher(text).find()) {
            throw new AssertionError("no " + pattern + " in: " + text);
        }
    }

    static <T extends Exception> T failure(Class<T> type, String pattern, Action action) {
        try {
            action.run();
        } catch (Exception thrown) {
            if (!type.isInstance(thrown)) {
                throw new AssertionError("not a " + type, thrown);
            }
            matches(thrown.getMessage(), pattern);
            return type.cast(thrown);
        }
        throw new AssertionError("no " + type + " with " + pattern);
    }
}
