package tests;

import java.nio.file.Path;
import java.util.List;
import vecstore.CollectionWriter;
import vecstore.Filter;
import vecstore.Hits;
import vecstore.Host;
import vecstore.Metric;
import vecstore.Query;
import vecstore.Row;
import vecstore.VectorCollection;

/** Writes a collection, and searches it with a filter. */
final class Colours {
  private Colours() {}

  public static void main(String[] arguments) {
    Path directory = Path.of("colours");
    try (Host host = new Host();
        CollectionWriter writer = new CollectionWriter(host, directory, 3, Metric.COSINE)) {
      writer.add(
          List.of(
              new Row(1, 0, 0).key("red").attribute("warm", true),
              new Row(0, 1, 0).key("green").attribute("warm", false),
              new Row(1, 1, 0).key("yellow").attribute("warm", true)));
      writer.commit();

      try (VectorCollection colours = new VectorCollection(host, directory)) {
        Query query = new Query(new float[] {0.2f, 1, 0}, 2).where(new Filter("warm = ?", true));
        Hits hits = colours.search(query);
        System.out.println(colours.fetch(hits.ids(), "_key")); // [{_key=yellow}, {_key=red}]
      }
    }
  }
}
