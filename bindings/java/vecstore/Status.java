package vecstore;

/** The kind of a failure. */
public enum Status {
  BAD_ARGUMENT(1),
  BAD_CONFIG(2),
  /** No such file, collection or id. */
  NOT_FOUND(3),
  /** The file is not what it was taken for. */
  BAD_FORMAT(4),
  /** Stored data is damaged or cut short. */
  CORRUPT(5),
  IO_ERROR(6),
  /** No permitted backend can serve. */
  UNAVAILABLE(7),
  NO_MEMORY(8),
  /** The collection has a writer already. */
  LOCKED(9),
  CANCELLED(10),
  /** Written by a later release. */
  TOO_NEW(11),
  /** Also any status that is newer than this binding. */
  INTERNAL(12);

  final int code;

  Status(int code) {
    this.code = code;
  }

  static Status of(int code) {
    for (Status status : values()) {
      if (status.code == code) {
        return status;
      }
    }
    return INTERNAL;
  }
}
