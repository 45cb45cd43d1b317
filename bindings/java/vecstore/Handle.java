package vecstore;

import static java.lang.foreign.ValueLayout.ADDRESS;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.StampedLock;

/** Owns one of the library's handles, and never closes it during a call. */
final class Handle {
  interface Opener {
    int open(MemorySegment result) throws Throwable;
  }

  interface Body<T> {
    T run(MemorySegment self, Call call) throws Throwable;
  }

  private final String what;
  private final MethodHandle closer;
  private final StampedLock lock = new StampedLock();
  private volatile boolean closing; // so that a stream of new calls cannot hold close() off
  private MemorySegment pointer;

  Handle(String what, MethodHandle closer, Call call, Opener opener) throws Throwable {
    this.what = what;
    this.closer = closer;
    MemorySegment result = call.arena.allocate(ADDRESS);
    call.check(opener.open(result));
    pointer = result.get(ADDRESS, 0);
  }

  /** Runs beside other calls. */
  <T> T shared(Body<T> body) {
    return run(lock.asReadLock(), body);
  }

  /** Runs alone. */
  <T> T exclusive(Body<T> body) {
    return run(lock.asWriteLock(), body);
  }

  /** For a caller that holds the lock, or is the only thread that can close the handle. */
  MemorySegment pointer() {
    checkOpen();
    return pointer;
  }

  /** Waits for the calls that are running. Later ones throw. */
  void close() {
    closing = true;
    long stamp = lock.writeLock();
    try {
      Call.run(
          call -> {
            closer.invokeExact(pointer);
            return null;
          });
      pointer = MemorySegment.NULL; // which may be closed again
    } finally {
      lock.unlockWrite(stamp);
    }
  }

  private void checkOpen() {
    if (closing) {
      throw new IllegalStateException("the " + what + " is closed");
    }
  }

  private <T> T run(Lock held, Body<T> body) {
    checkOpen();
    held.lock();
    try {
      MemorySegment self = pointer();
      return Call.run(call -> body.run(self, call));
    } finally {
      held.unlock();
    }
  }
}
