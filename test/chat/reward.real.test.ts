import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { submissionLimits } from '../../src/chat/generation-input';
import { type Reward, scoreReply } from '../../src/chat/reward';
import { loadConfig } from '../../src/config';
import { engineOf } from '../../src/engines';
import { connectInference } from '../../src/engines/llama-cpp/connect';
import { serverCommand } from '../../src/engines/llama-cpp/server-command';
import { hubAccess, pinSource } from '../../src/platform/hub';
import { freePort } from '../../src/platform/processes';
import { quantizeToFile } from '../../src/quantizer';
import { parseSubmission } from '../../src/submission/input';
import { inspectReward, rewardShape } from '../../src/submission/preflight/reward';
import { REWARD_TWINS } from '../quantizer/reference/reward-twins';
import { chats, scores } from '../quantizer/reference/rewards.json';
import { writeTwin } from '../quantizer/reference/twins';
import { eventually } from '../support/eventually';
import { programPath } from '../support/programs';
import { scratchFolder } from '../support/scratch';

const config = loadConfig({ PADDOCK_HOME: scratchFolder(), PADDOCK_CONTEXT_TOKENS: '1024' });
const TOLERANCES = { f16: 0.03, q8_0: 0.08 };
type Type = keyof typeof TOLERANCES;

async function withReward(name: string, type: Type, work: (reward: Reward) => Promise<void>) {
  const reward_repo = writeTwin(scratchFolder(), REWARD_TWINS[name]);
  const input = { model_repo: 'acme/chat', reward_repo, reward_formatter: 'pygmalion' };
  const { reward } = await inspectReward(
    parseSubmission(input, submissionLimits(config)),
    config,
    {},
  );
  const at = {
    folder: scratchFolder(),
    host: '127.0.0.1',
    port: await freePort(),
    key: 'key',
    threads: 1,
  };
  const source = await pinSource(reward_repo, undefined, hubAccess(config));
  await quantizeToFile(source, type, path.join(at.folder, 'model.gguf'));

  const shape = rewardShape(engineOf(), reward, {
    slots: engineOf().usualSlots,
    context: config.PADDOCK_CONTEXT_TOKENS,
  });
  const { args, env, secrets } = serverCommand(shape, at);
  const options = { env: { ...env, ...secrets }, stdio: 'ignore' } as const;
  const server = spawn(await programPath('llama-server'), args, options);
  const closed = once(server, 'close');
  try {
    const inference = connectInference({ url: `http://127.0.0.1:${at.port}`, key: at.key });
    await eventually(() => inference.isHealthy());
    await work({ ...reward, inference, context: shape.context });
  } finally {
    server.kill('SIGKILL');
    await closed;
  }
}

function score(reward: Reward, message: string, reply: string) {
  const scene = { memory: 'kind', prompt: 'A field', bot_name: 'Bo', user_name: 'Ann' };
  const conversation = { ...scene, chat_history: [{ sender: 'user', message }] };
  return scoreReply(reward, conversation, reply, AbortSignal.timeout(60_000));
}

const CASES = Object.keys(REWARD_TWINS).flatMap((name) =>
  Object.keys(TOLERANCES).map((type) => [name, type] as [string, Type]),
);

test.each(CASES)(
  'a tiny %s reward model at %s scores as transformers does, also from a warm cache',
  (name, type) =>
    withReward(name, type, async (reward) => {
      for (const round of ['cold', 'warm']) {
        const found = await Promise.all(
          chats.map(({ message, repeats, reply }) => score(reward, message.repeat(repeats), reply)),
        );
        const errors = found.map((one, index) => Math.abs(one.score - scores[name][index]));
        expect({ round, over: errors.filter((error) => !(error < TOLERANCES[type])) }).toEqual({
          round,
          over: [],
        });
        const best = found[scores[name].indexOf(Math.max(...scores[name]))];
        expect(best.score).toBe(Math.max(...found.map((one) => one.score)));
      }
    }),
);

test('a conversation and a reply that are both too long are cut to fit', () =>
  withReward('gpt2', 'q8_0', async (reward) => {
    const scored = await score(reward, ' story'.repeat(3000), `home${' day'.repeat(3000)}`);
    expect(scored.input).toMatch(/ story\nBo: home( day){400,512}$/);
    expect(scored.score).not.toBeNaN();
  }));
