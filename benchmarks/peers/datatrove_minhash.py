"""datatrove's MinHash stages with their defaults, on all cores: FOLDER/in/*.jsonl to clusters."""

import json
import os
import struct
import sys
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader

if __name__ == "__main__":
    folder, config = sys.argv[1], minhash.MinhashConfig()
    files = sorted(Path(folder, "in").iterdir())
    signatures = minhash.MinhashDedupSignature(f"{folder}/signatures", config, language="spa")
    buckets = minhash.MinhashDedupBuckets(
        f"{folder}/signatures", f"{folder}/buckets", config=config
    )
    clusters = minhash.MinhashDedupCluster(
        f"{folder}/buckets", f"{folder}/out", config, save_cluster_id=True
    )
    stages = [
        ([JsonlReader(f"{folder}/in"), signatures], len(files)),
        ([buckets], config.num_buckets),
        ([clusters], 1),
    ]
    for number, (steps, tasks) in enumerate(stages):
        workers = min(tasks, os.cpu_count())
        LocalPipelineExecutor(
            steps, tasks, workers, f"{folder}/log{number}", start_method="fork"
        ).run()
    found = {}
    for path in Path(folder, "out").glob("*.clusters"):
        ids = [json.loads(line)["id"] for line in files[int(path.stem)].read_text().splitlines()]
        found |= {
            ids[row]: cluster for row, cluster in struct.iter_unpack("<2I", path.read_bytes())
        }
    Path(folder, "clusters.json").write_text(json.dumps(found))
