package tests;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import vecstore.Host;
import vecstore.Status;
import vecstore.VecstoreException;

/** Assertions, and the runner of the tests: a test gets a host and an empty directory. */
final class Checks {
  private Checks() {}

  public static void main(String[] arguments) throws Exception {
    int run = 0;
    int failed = 0;
    for (String suite : arguments) {
      for (Method test : Class.forName(suite).getDeclaredMethods()) {
        if (!test.getName().startsWith("test")) {
          continue;
        }
        run++;
        try (Host host = new Host()) {
          test.invoke(null, host, Files.createDirectory(Path.of(suite + "." + test.getName())));
        } catch (InvocationTargetException failure) {
          failed++;
          System.err.println("FAILED: " + test.getName());
          failure.getCause().printStackTrace();
        }
      }
    }
    System.out.println("java: " + (run - failed) + " of " + run + " tests passed");
    System.exit(run > 0 && failed == 0 ? 0 : 1);
  }

  static void equal(Object expected, Object actual) {
    if (!Objects.deepEquals(expected, actual)) {
      throw new AssertionError(
          "expected, and actual: " + Arrays.deepToString(new Object[] {expected, actual}));
    }
  }

  static <T extends Throwable> T thrown(Class<T> type, Runnable action) {
    try {
      action.run();
    } catch (RuntimeException error) {
      if (type.isInstance(error)) {
        return type.cast(error);
      }
      throw error;
    }
    throw new AssertionError("no " + type.getName() + " was thrown");
  }

  static VecstoreException fails(Status status, String words, Runnable action) {
    VecstoreException error = thrown(VecstoreException.class, action);
    if (error.status() != status || !error.getMessage().contains(words)) {
      throw new AssertionError(error.status() + " is not " + status + " with " + words, error);
    }
    return error;
  }
}
