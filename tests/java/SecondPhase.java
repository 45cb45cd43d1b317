package tests;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import vecstore.DataType;
import vecstore.Hits;
import vecstore.Host;
import vecstore.Metric;
import vecstore.VectorFile;

/** Rescores the candidates of another index against the full vectors in that index's own file. */
final class SecondPhase {
  private SecondPhase() {}

  public static void main(String[] arguments) throws IOException {
    int dimension = 256;
    int count = 2000;
    int offset = 96;
    Path path = writeVectors(dimension, count, offset);
    float[] query = new float[dimension];
    Arrays.fill(query, 1234);
    int[] ordinals = IntStream.range(0, 200).map(i -> i * 370 % count).toArray(); // every tenth

    var layout = new VectorFile.Layout(dimension, DataType.F32, offset, 0, count);
    try (Host host = new Host();
        VectorFile vectors = new VectorFile(host, path, layout)) {
      long[] candidates = Arrays.stream(ordinals).asLongStream().toArray();
      Hits best = vectors.rerank(Metric.L2, query, candidates, 3);
      System.out.println(Arrays.toString(best.ids()) + " " + Arrays.toString(best.scores()));
    }
  }

  /** Between a header and a footer, as in Lucene's .vec. Every element of row r is r. */
  private static Path writeVectors(int dimension, int count, int offset) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(offset + count * dimension * Float.BYTES + 16);
    bytes.order(ByteOrder.LITTLE_ENDIAN).position(offset);
    for (int i = 0; i < count * dimension; i++) {
      bytes.putFloat(Math.floorDiv(i, dimension));
    }
    return Files.write(Path.of("vectors.vec"), bytes.array());
  }
}
