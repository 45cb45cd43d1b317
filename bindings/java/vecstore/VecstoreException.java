package vecstore;

/** A failure. Its message names the file, the cause and the fix. */
public final class VecstoreException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Status status;
  private final int errno;
  private final long position;

  VecstoreException(Status status, String message, int errno, long position) {
    super(message);
    this.status = status;
    this.errno = errno;
    this.position = position;
  }

  static VecstoreException badArgument(String message) {
    return badRow(-1, message);
  }

  static VecstoreException badRow(long position, String message) {
    return new VecstoreException(Status.BAD_ARGUMENT, message, 0, position);
  }

  static VecstoreException unknown(String what, Object value) {
    String message = "the " + what + " " + value + " is unknown; upgrade the Java binding";
    return new VecstoreException(Status.TOO_NEW, message, 0, -1);
  }

  public Status status() {
    return status;
  }

  /** 0 if no system call failed. */
  public int errno() {
    return errno;
  }

  /** Which of the call's rows or ids is at fault; else -1. */
  public long position() {
    return position;
  }
}
