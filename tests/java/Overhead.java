package tests;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import vecstore.DataType;
import vecstore.Host;
import vecstore.Metric;
import vecstore.VectorFile;

/** Times a second phase from Java and from C, in turns in one process. See scripts/bench-java. */
@SuppressWarnings("restricted")
final class Overhead {
  private static final int DIMENSION = 1024;
  private static final int ROWS = 100_000;
  private static final int K = 100;
  private static final int CANDIDATES = 350;
  private static final int CALLS = 10;
  private static final int WARM_UP_CALLS = 30_000;
  private static final int TURNS = 300;
  private static final Random RANDOM = new Random(0);

  private Overhead() {}

  public static void main(String[] arguments) throws Throwable {
    Path path = writeVectors();
    SymbolLookup loop = SymbolLookup.libraryLookup(Path.of(arguments[0]), Arena.global());
    for (String direct : new String[] {"on", "off"}) {
      String config = "backend.direct = '" + direct + "'";
      try (Arena arena = Arena.ofConfined();
          Host host = new Host(config);
          VectorFile file =
              new VectorFile(
                  host, path, new VectorFile.Layout(DIMENSION, DataType.F32, 0, 0, ROWS))) {
        var opens = FunctionDescriptor.of(ADDRESS, ADDRESS, ADDRESS, JAVA_INT);
        Object theirs =
            link(loop, "open_file", opens)
                .invoke(arena.allocateFrom(path.toString()), arena.allocateFrom(config), DIMENSION);
        System.out.printf("%s, %s%n", config, compare(file, loop, theirs, arena));
      }
    }
    Files.delete(path);
  }

  private static String compare(VectorFile file, SymbolLookup loop, Object theirs, Arena arena)
      throws Throwable {
    var reranks =
        FunctionDescriptor.of(
            JAVA_LONG, ADDRESS, ADDRESS, JAVA_INT, JAVA_INT, ADDRESS, JAVA_INT, JAVA_INT);
    MethodHandle inC = link(loop, "rerank_each", reranks);
    float[] query = new float[DIMENSION];
    MemorySegment nativeQuery = arena.allocateFrom(JAVA_FLOAT, query);
    for (int call = 0; call < WARM_UP_CALLS; call++) {
      file.rerank(Metric.L2, query, new long[] {call}, K);
    }
    double[] ratios = new double[TURNS];
    long javaNanos = 0;
    for (int turn = 0; turn < TURNS; turn++) {
      long[][] ours = new long[CALLS][];
      Arrays.setAll(ours, call -> RANDOM.longs(CANDIDATES, 0, ROWS).toArray());
      MemorySegment others =
          arena.allocateFrom(JAVA_LONG, RANDOM.longs(CALLS * CANDIDATES, 0, ROWS).toArray());
      long start = System.nanoTime();
      for (long[] candidates : ours) {
        file.rerank(Metric.L2, query, candidates, K);
      }
      long middle = System.nanoTime();
      if ((long) inC.invoke(theirs, nativeQuery, DIMENSION, K, others, CANDIDATES, CALLS) < 0) {
        throw new AssertionError("the reranks in C failed");
      }
      ratios[turn] = (double) (middle - start) / (System.nanoTime() - middle);
      javaNanos += middle - start;
    }
    Arrays.sort(ratios);
    return String.format(
        "%d us a call: %.3f times that of C", javaNanos / TURNS / CALLS / 1000, ratios[TURNS / 2]);
  }

  private static MethodHandle link(SymbolLookup library, String name, FunctionDescriptor type) {
    return Linker.nativeLinker().downcallHandle(library.find(name).orElseThrow(), type);
  }

  private static Path writeVectors() throws Throwable {
    Path path = Path.of("overhead.vec");
    ByteBuffer row = ByteBuffer.allocate(DIMENSION * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    try (OutputStream file = Files.newOutputStream(path)) {
      for (int count = 0; count < ROWS; count++) {
        for (row.clear(); row.hasRemaining(); ) {
          row.putFloat(RANDOM.nextFloat());
        }
        file.write(row.array());
      }
    }
    return path;
  }
}
