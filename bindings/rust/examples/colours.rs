//! Writes a collection, and searches it with a filter.

use vecstore::{Collection, DataType, Filter, Host, Metric, Query, Row, Writer};

fn main() -> vecstore::Result<()> {
    let host = Host::new()?;
    let mut writer = Writer::open_or_create(&host, "colours", 3, Metric::Cosine, DataType::F32)?;
    writer.add(&[
        Row::new(&[1., 0., 0.]).key("red").attribute("hue", 0),
        Row::new(&[1., 1., 0.]).key("yellow").attribute("hue", 60),
        Row::new(&[0., 1., 0.]).key("green").attribute("hue", 120),
    ])?;
    writer.commit()?;

    let colours = Collection::open(&host, "colours")?;
    let warm = Filter::new("hue < ?").param(90);
    let hits = colours.search(Query::new(&[0.2, 1., 0.], 2).filter(&warm))?;
    let ids: Vec<_> = hits.iter().map(|hit| hit.id).collect();
    for row in colours.fetch(&ids, &["_key"])? {
        println!("{:?}", row["_key"]); // String("yellow"), then String("red")
    }
    Ok(())
}
