package vecstore;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.List;

/** The values of attributes and parameters. */
final class Values {
  private Values() {}

  /** Null, or a Boolean, Long, Double, String, Instant or immutable list of strings. */
  static Object normalise(Object value) {
    return switch (value) {
      case null -> null;
      case Boolean _, Long _, Double _, String _, Instant _ -> value;
      case Integer _, Short _, Byte _ -> ((Number) value).longValue();
      case Float number -> number.doubleValue();
      case Collection<?> items when items.stream().allMatch(String.class::isInstance) ->
          List.copyOf(items);
      default ->
          throw VecstoreException.badArgument(
              "a "
                  + value.getClass().getName()
                  + " is no value; give a boolean, a long, a double, a string, an Instant or a list"
                  + " of strings");
    };
  }

  /** Since 1970, rounded down. */
  static long toMicroseconds(Instant time) {
    try {
      return Math.addExact(
          Math.multiplyExact(time.getEpochSecond(), 1_000_000), time.getNano() / 1000);
    } catch (ArithmeticException error) {
      throw VecstoreException.badArgument(time + " is too far from 1970; give a nearer time");
    }
  }

  static Instant fromMicroseconds(long microseconds) {
    return Instant.EPOCH.plus(microseconds, ChronoUnit.MICROS);
  }
}
