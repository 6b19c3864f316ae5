import path from 'node:path';
import {
  type ClusterPipeline,
  NAMESPACE,
  startClusterPipeline,
} from '../../support/cluster-pipeline';
import { runPaddock } from '../../support/command';
import { eventually } from '../../support/eventually';
import { requireVllm, VLLM_ARGS } from './real-vllm';

let pipeline: ClusterPipeline;

beforeAll(async () => {
  // The stand-in for the makers' image is the PATH.
  process.env.PATH = [path.dirname(await requireVllm()), process.env.PATH].join(path.delimiter);
  pipeline = await startClusterPipeline({
    PADDOCK_ENGINE: 'vllm',
    PADDOCK_VLLM_IMAGE: 'vllm:test',
    PADDOCK_VLLM_ARGS: VLLM_ARGS,
  });
  await pipeline.startWorker();
});
afterAll(() => pipeline?.stop());

test("doctor --deep passes on a cluster whose default is vLLM, within the pod's memory", async () => {
  const { model_repo } = pipeline.hub.addModel('acme/talker');
  const before = await pipeline.cluster.objectsIn(NAMESPACE);
  const { stdout, code } = await runPaddock(pipeline.env, 'doctor', '--deep', model_repo);
  if (code !== 0) throw new Error(stdout);
  expect(await pipeline.paddock.list()).toMatchObject([{ engine: 'vllm', status: 'torndown' }]);
  await eventually(
    async () => (await pipeline.cluster.objectsIn(NAMESPACE)).length === before.length,
  );
});
