"""Indexes documents with LlamaIndex, and retrieves them with a filter."""

from llama_index.core import Document, MockEmbedding, StorageContext, VectorStoreIndex
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from vecstore.llama_index import VecStore

model = MockEmbedding(embed_dim=64)  # or any other embedding model
documents = [
    Document(text="Tigers swim well.", id_="tiger", metadata={"year": 2021}),
    Document(text="Lions live in prides.", id_="lion", metadata={"year": 2018}),
    Document(text="Owls hunt at night.", id_="owl", metadata={"year": 2024}),
]
storage = StorageContext.from_defaults(vector_store=VecStore("notes"))
VectorStoreIndex.from_documents(documents, storage_context=storage, embed_model=model)

# Later, or in another process:
index = VectorStoreIndex.from_vector_store(VecStore("notes"), embed_model=model)
index.delete_ref_doc("tiger")
recent = MetadataFilters(filters=[MetadataFilter(key="year", operator=">=", value=2020)])
found = index.as_retriever(filters=recent).retrieve("Who hunts?")
assert [hit.text for hit in found] == ["Owls hunt at night."]
