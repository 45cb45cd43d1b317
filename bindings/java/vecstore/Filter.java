package vecstore;

import java.lang.foreign.MemorySegment;
import java.time.Instant;
import java.util.Arrays;
import java.util.Objects;

/** An SQL condition on attributes, {@code _key} and {@code _id}. Immutable. */
public final class Filter {
  private final String sql;
  private final Object[] params;

  /**
   * Such as {@code new Filter("year >= ? AND tenant = ?", 2020, "a")}. A parameter is null, a
   * boolean, a number, a string or an {@link Instant}, and is never parsed as SQL.
   */
  public Filter(String sql, Object... params) {
    this.sql = Objects.requireNonNull(sql);
    this.params = Arrays.stream(params).map(Values::normalise).toArray();
  }

  MemorySegment toNative(Call call) {
    MemorySegment array = call.structs(Native.PARAM, params.length);
    for (int i = 0; i < params.length; i++) {
      store(params[i], Call.element(Native.PARAM, array, i), call);
    }
    MemorySegment text = call.text(sql);
    return call.sized(Native.FILTER)
        .set("param_count", params.length)
        .set("sql.data", text)
        .set("sql.bytes", text.byteSize())
        .set("params", array)
        .memory();
  }

  private static void store(Object value, Struct param, Call call) {
    switch (value) {
      case null -> param.set("type", Native.VS_NULL);
      case Boolean truth -> param.set("type", Native.VS_BOOL).set("integer", truth ? 1L : 0L);
      case Long integer -> param.set("type", Native.VS_INT64).set("integer", integer.longValue());
      case Double real -> param.set("type", Native.VS_FLOAT64).set("real", real.doubleValue());
      case Instant time ->
          param.set("type", Native.VS_TIMESTAMP).set("integer", Values.toMicroseconds(time));
      case String string -> {
        MemorySegment text = call.text(string);
        param
            .set("type", Native.VS_STRING)
            .set("text.data", text)
            .set("text.bytes", text.byteSize());
      }
      default ->
          throw VecstoreException.badArgument("a list is no parameter; write a ? for each element");
    }
  }
}
