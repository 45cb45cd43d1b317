package vecstore;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import java.lang.foreign.MemorySegment;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/** Turns columns of {@link Values} into an Arrow record batch, in the memory of a call. */
final class ArrowEncoder {
  record Array(MemorySegment schema, MemorySegment data) {}

  private static final long MAX_EXACT_INTEGER = 1L << 53;

  private final Call call;

  ArrowEncoder(Call call) {
    this.call = call;
  }

  Array batch(Map<String, Object[]> columns, int rowCount) {
    List<Array> children = new ArrayList<>();
    columns.forEach((name, values) -> children.add(column(name, values)));
    return array("+s", "", rowCount, 0, List.of(NULL), children);
  }

  private Array column(String name, Object[] values) {
    String format = format(name, values);
    List<MemorySegment> buffers = new ArrayList<>();
    List<Array> children = new ArrayList<>();
    if (!format.equals("n")) {
      buffers.add(bits(values, value -> value != null));
    }
    switch (format) {
      case "b" -> buffers.add(bits(values, Boolean.TRUE::equals));
      case "l" -> buffers.add(call.longs(map(values, value -> (Long) value)));
      case "tsu:UTC" ->
          buffers.add(call.longs(map(values, value -> Values.toMicroseconds((Instant) value))));
      case "g" -> buffers.add(reals(name, values));
      case "U" -> buffers.addAll(strings(values));
      case "+L" -> {
        buffers.add(call.longs(offsets(map(values, value -> ((List<?>) value).size()))));
        children.add(items(values));
      }
      default -> {}
    }
    long nullCount = Arrays.stream(values).filter(value -> value == null).count();
    return array(format, name, values.length, nullCount, buffers, children);
  }

  /** The strings of all the lists. */
  private Array items(Object[] lists) {
    Object[] items =
        Arrays.stream(lists)
            .filter(list -> list != null)
            .flatMap(list -> ((List<?>) list).stream())
            .toArray();
    List<MemorySegment> buffers = new ArrayList<>(List.of(NULL));
    buffers.addAll(strings(items));
    return array("U", "item", items.length, 0, buffers, List.of());
  }

  /** Of all the values. Integers go with floats. */
  private static String format(String name, Object[] values) {
    String common = "n";
    for (int i = 0; i < values.length; i++) {
      String format = values[i] == null ? common : format(values[i]);
      if (common.equals("n") || common.equals(format)) {
        common = format;
      } else if (List.of("lg", "gl").contains(common + format)) {
        common = "g";
      } else {
        throw VecstoreException.badRow(
            i, "row " + i + " has another type in \"" + name + "\" than earlier rows; convert it");
      }
    }
    return common;
  }

  private static String format(Object value) {
    return switch (value) {
      case Boolean _ -> "b";
      case Long _ -> "l";
      case Double _ -> "g";
      case Instant _ -> "tsu:UTC";
      case String _ -> "U";
      default -> "+L";
    };
  }

  private MemorySegment bits(Object[] values, Predicate<Object> isSet) {
    byte[] bits = new byte[values.length / 8 + 1];
    for (int i = 0; i < values.length; i++) {
      if (isSet.test(values[i])) {
        bits[i / 8] |= (byte) (1 << i % 8);
      }
    }
    return call.arena.allocateFrom(JAVA_BYTE, bits);
  }

  private MemorySegment reals(String name, Object[] values) {
    double[] reals = new double[values.length];
    for (int i = 0; i < values.length; i++) {
      if (values[i] instanceof Long integer
          && (integer > MAX_EXACT_INTEGER || integer < -MAX_EXACT_INTEGER)) {
        throw VecstoreException.badRow(
            i,
            "row "
                + i
                + " has an integer too large for the floats of \""
                + name
                + "\"; convert it");
      }
      reals[i] = values[i] == null ? 0 : ((Number) values[i]).doubleValue();
    }
    return call.arena.allocateFrom(JAVA_DOUBLE, reals);
  }

  /** The offsets, and the bytes. */
  private List<MemorySegment> strings(Object[] values) {
    byte[][] encoded = new byte[values.length][];
    Arrays.setAll(encoded, i -> values[i] == null ? new byte[0] : Call.utf8((String) values[i]));
    long[] offsets = offsets(Arrays.stream(encoded).mapToLong(bytes -> bytes.length).toArray());
    MemorySegment text = call.arena.allocate(offsets[values.length]);
    for (int i = 0; i < values.length; i++) {
      MemorySegment.copy(encoded[i], 0, text, JAVA_BYTE, offsets[i], encoded[i].length);
    }
    return List.of(call.longs(offsets), text);
  }

  /** A null gives 0. */
  private static long[] map(Object[] values, ToLongFunction<Object> number) {
    return Arrays.stream(values)
        .mapToLong(value -> value == null ? 0 : number.applyAsLong(value))
        .toArray();
  }

  private static long[] offsets(long[] lengths) {
    long[] offsets = new long[lengths.length + 1];
    for (int i = 0; i < lengths.length; i++) {
      offsets[i + 1] = offsets[i] + lengths[i];
    }
    return offsets;
  }

  private Array array(
      String format,
      String name,
      long length,
      long nullCount,
      List<MemorySegment> buffers,
      List<Array> children) {
    Struct schema =
        call.struct(Native.ARROW_SCHEMA)
            .set("format", call.cString(format))
            .set("name", call.cString(name))
            .set("flags", (long) Native.ARROW_FLAG_NULLABLE)
            .set("n_children", (long) children.size())
            .set("children", call.pointers(children.stream().map(Array::schema).toList()))
            .set("release", Native.KEEP);
    Struct data =
        call.struct(Native.ARROW_ARRAY)
            .set("length", length)
            .set("null_count", nullCount)
            .set("n_buffers", (long) buffers.size())
            .set("buffers", call.pointers(buffers))
            .set("n_children", (long) children.size())
            .set("children", call.pointers(children.stream().map(Array::data).toList()))
            .set("release", Native.KEEP);
    return new Array(schema.memory(), data.memory());
  }
}
