"""Stores documents with LangChain, and searches them with a filter."""

from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from vecstore.langchain import VecStore

store = VecStore("notes", DeterministicFakeEmbedding(size=64))  # or any other Embeddings
store.add_documents(
    [
        Document("Tigers swim well.", id="tiger", metadata={"year": 2021, "tags": ["cats"]}),
        Document("Lions live in prides.", id="lion", metadata={"year": 2018, "tags": ["cats"]}),
        Document("Owls hunt at night.", id="owl", metadata={"year": 2024}),
    ]
)

recent = store.similarity_search("Tigers swim well.", k=3, filter={"year": {"$gte": 2020}})
assert [document.id for document in recent] == ["tiger", "owl"]

store.delete(filter={"tags": {"$contains": "cats"}})
retriever = store.as_retriever(search_type="mmr")
assert [document.id for document in retriever.invoke("Who hunts?")] == ["owl"]
