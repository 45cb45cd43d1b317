"""Serves a sharded collection over HTTP. Needs `pip install 'ray[serve]'`.

serve run http_search:app path=/shared/docs
curl localhost:8000 -d '{"vector": [0.1, 0.2], "k": 3, "where": {"year": {"$gte": 2020}}}'
"""

from ray import serve
from starlette.responses import JSONResponse
from vecstore.ray import ShardedCollection, ShardError


@serve.deployment(max_ongoing_requests=64, ray_actor_options={"num_cpus": 0})
class Search:
    def __init__(self, path):
        self.docs = ShardedCollection(path, timeout=5)

    async def __call__(self, request):
        try:
            body = await request.json()
            found = await self.docs.asearch([body["vector"]], body["k"], where=body.get("where"))
        except (KeyError, TypeError, ValueError) as error:
            return JSONResponse({"error": repr(error)}, 400)
        except ShardError as error:
            return JSONResponse({"missing_shards": error.shards}, 503)
        is_hit = found.ids >= 0
        return {"ids": found.ids[is_hit].tolist(), "scores": found.scores[is_hit].tolist()}


def app(arguments):
    return Search.bind(arguments["path"])
