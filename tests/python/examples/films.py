"""The example of the README. Needs `pip install sentence-transformers`."""

import vecstore
from sentence_transformers import SentenceTransformer

embed = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode
plots = ["A shark hunts swimmers", "A clownfish looks for his son", "A robot tidies up the Earth"]
with vecstore.Writer("films", dimension=384, metric="cosine") as writer:
    writer.add(embed(plots), keys=plots, attributes={"year": [1975, 2003, 2008]})

found = vecstore.Collection("films").search(embed("life in the sea"), k=1, where="year > 2000")
print(found.keys)  # ['A clownfish looks for his son']
