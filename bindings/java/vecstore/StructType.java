package vecstore;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemoryLayout;
import java.util.LinkedHashMap;
import java.util.Map;

/** The declaration of a C struct, field by field. The library's structs have no padding. */
final class StructType {
  record Field(MemoryLayout layout, long offsetBytes) {}

  private final String name;
  final Map<String, Field> fields = new LinkedHashMap<>();
  private int sizeBytes;

  StructType(String name) {
    this.name = name;
  }

  StructType ints(String... names) {
    return add(JAVA_INT, names);
  }

  StructType longs(String... names) {
    return add(JAVA_LONG, names);
  }

  StructType floats(String... names) {
    return add(JAVA_FLOAT, names);
  }

  StructType doubles(String... names) {
    return add(JAVA_DOUBLE, names);
  }

  StructType pointers(String... names) {
    return add(ADDRESS, names);
  }

  StructType chars(String field, int count) {
    return add(MemoryLayout.sequenceLayout(count, JAVA_BYTE), field);
  }

  int sizeBytes() {
    return sizeBytes;
  }

  /** Refuses a field that is used as another type than it was declared with. */
  long offsetOf(String field, MemoryLayout layout) {
    Field found = fields.get(field);
    if (found.layout() != layout) {
      throw new AssertionError(name + "." + field + " is not " + layout);
    }
    return found.offsetBytes();
  }

  private StructType add(MemoryLayout layout, String... names) {
    for (String field : names) {
      fields.put(field, new Field(layout, sizeBytes));
      sizeBytes += (int) layout.byteSize();
    }
    return this;
  }
}
