import { toolTemplate } from '../../../src/chat/template/source';
import { loadConfig } from '../../../src/config';
import { vllm } from '../../../src/engines/vllm';
import { shapeService } from '../../../src/engines/shape';
import { cacheRepository, hubAccess } from '../../../src/platform/hub';
import { parseRepo } from '../../../src/platform/hub/reference';
import { LocalServices } from '../../../src/platform/runtime/local/services';
import { openStore } from '../../../src/platform/store';
import { scratchFolder } from '../../support/scratch';
import { describeEngine } from '../contract';
import { SMOL, TINY_MODELS } from './models';
import { requireVllm, VLLM_ARGS } from './real-vllm';
import { startRecorder, writeRecording } from './recording';
import { describeScenarios } from './scenarios';

describeEngine(vllm, requireVllm, { PADDOCK_VLLM_ARGS: VLLM_ARGS });

describeScenarios(async (name) => {
  const config = loadConfig({
    PADDOCK_HOME: scratchFolder(),
    PADDOCK_VLLM_PATH: await requireVllm(),
    PADDOCK_VLLM_ARGS: VLLM_ARGS,
  });
  const folder =
    name === 'smol'
      ? await cacheRepository(SMOL, hubAccess(loadConfig()))
      : TINY_MODELS[name](scratchFolder());
  const source = await vllm.pin(parseRepo(folder), 'none', hubAccess(config));
  const facts =
    name === 'reward'
      ? (await vllm.inspectReward(source, 'none')).facts
      : await vllm.inspect(source, 'none');
  const store = await openStore(config);
  const order = { artifact: name, source: source.pinned, quantization: 'none' } as const;
  await vllm.buildArtifact(order, { source, store, say() {} });

  const { tokenizer } = facts;
  const shape = shapeService(vllm, facts, 0, { slots: 2, context: 256 });
  const spec = { ...shape, artifact: name, tool_template: toolTemplate(tokenizer) };
  const service = { name, spec, key: 'the-key' };
  const services = new LocalServices(config, store, { vllm });
  await services.apply(service);
  const ready = await services.await(service, { signal: new AbortController().signal });
  if (ready.outcome !== 'ready') throw new Error(ready.cause);
  const recorder = await startRecorder(ready.url);
  return {
    inference: vllm.connect({ url: recorder.url, key: service.key }, tokenizer),
    tokenizer,
    async close() {
      recorder.close();
      await services.delete(name);
      store.close();
      if (process.env.RECORD_VLLM)
        writeRecording(name, { tokenizer, exchanges: recorder.exchanges });
    },
  };
});
