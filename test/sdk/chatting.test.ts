import { once } from 'node:events';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { PRESETS } from '../../src/chat/formatter-presets';
import { DEFAULT_GENERATION_PARAMS } from '../../src/chat/generation';
import { loadConfig } from '../../src/config';
import { Chats } from '../../src/sdk/chatting';
import { Repliers } from '../../src/submission/repliers';

const TASK = { input: { prompts: [[1]] }, n: 1, samplers: {} };
const MODEL = {
  formatter: PRESETS.chatml,
  generation_params: DEFAULT_GENERATION_PARAMS,
  facts: { tokenizer: {}, vocabulary_size: 10 },
};
const event = (data) => `data: ${JSON.stringify(data)}\n\n`;

const DEACTIVATED = {
  ...{ submission_id: 'tiny', developer_uid: 'ada', status: 'inactive' },
  ...{ status_ordered_by: 'eve', status_reason: 'it is rude' },
};

let server, isDeleting;
const noteInterruption = jest.fn();
const isMeasured = jest.fn();

/** Stand-ins for the registry and for llama-server, which does not break or stall on demand. */
async function partsWith(handler, settings = {}) {
  server = http.createServer((_, response) => handler(response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const registry = {
    submissions: {
      get: async () => ({ submission_id: 'tiny', status: 'deployed', model: MODEL, input: {} }),
    },
    services: {
      findHeld: async () => ({ name: 'tiny', url, spec: { context: 100, slots: 1 } }),
      find: async () => ({ state: isDeleting ? 'deleting' : 'ready' }),
      isMeasured,
    },
    records: { get: async () => DEACTIVATED },
    aliases: { route: async () => undefined },
    deaths: { noteInterruption },
    reservations: {
      ask: async () => ({ isGranted: true, waking: [] }),
      drop: async () => undefined,
    },
    uses: { note: async () => undefined },
    serviceKey: () => 'key',
  };
  return { config: loadConfig(settings), registry };
}

async function chatsWith(handler, settings = {}) {
  const { config, registry } = await partsWith(handler, settings);
  return new Chats(config, registry);
}

afterEach(() => {
  isDeleting = false;
  jest.resetAllMocks();
  server.closeAllConnections();
  server.close();
});

function breaksOnce() {
  let calls = 0;
  return (response) =>
    ++calls === 1
      ? response.write(event({ content: 'first' }), () => response.socket.end())
      : response.end(event({ content: 'second', stop: true }));
}

test('a request that the service broke off is noted, and never sent again', async () => {
  const chats = await chatsWith(breaksOnce());
  await expect(chats.complete('tiny', TASK)).rejects.toMatchObject({ kind: 'unavailable' });
  expect(noteInterruption.mock.calls).toEqual([['tiny', expect.any(Number)]]);
});

test.each([
  ['ada', 'Redeploy it first.'],
  ['bob', 'Ask ada to redeploy it, or chat with another.'],
])('a deactivation in mid-reply is no fault, and tells %s what to do', async (reader, advice) => {
  const chats = await chatsWith(breaksOnce());
  isDeleting = true;
  const caller = { developer_uid: reader, role: 'developer' };
  await expect(chats.complete('tiny', TASK, { caller })).rejects.toMatchObject({
    kind: 'conflict',
    message: `The reply was cut short. tiny was deactivated by eve: it is rude. ${advice}`,
  });
  expect(noteInterruption).not.toHaveBeenCalled();
});

test('a request that never reached the service waits for it', async () => {
  const chats = await chatsWith((response) => response.end(event({ content: 'a', stop: true })));
  server.once('connection', (socket) => socket.destroy());
  expect((await chats.complete('tiny', TASK)).choices[0].text).toBe('a');
  expect(noteInterruption).not.toHaveBeenCalled();
});

test('a request gives way to a measurement between its choices, with its clock stopped', async () => {
  let [measuredUntil, served] = [0, 0];
  isMeasured.mockImplementation(async () => Date.now() < measuredUntil);
  const answer = (response) => {
    const content = Date.now() < measuredUntil ? 'too soon' : 'a';
    if (++served === 1) measuredUntil = Date.now() + 1200;
    response.end(event({ content, stop: true }));
  };
  const chats = await chatsWith(answer, { PADDOCK_CHAT_TIMEOUT_SECONDS: '1' });
  const { choices } = await chats.complete('tiny', { ...TASK, n: 2 });
  expect(choices.map(({ text }) => text)).toEqual(['a', 'a']);
});

test('scoring is neither held back, nor timed while it waits for a slot', async () => {
  isMeasured.mockResolvedValue(true);
  const late = (response) =>
    sleep(700).then(() => response.end(event({ content: 'a', stop: true })));
  const { config, registry } = await partsWith(late, { PADDOCK_CHAT_TIMEOUT_SECONDS: '0.5' });
  const replier = await new Repliers(config, registry, 'assessment').find('tiny');
  expect((await replier.complete(TASK, {})).choices[0].text).toBe('a');
});

test('a reply that breaks off is not made again once text has gone out', async () => {
  const chats = await chatsWith(breaksOnce());
  const onDelta = jest.fn();
  await expect(chats.complete('tiny', TASK, { onDelta })).rejects.toMatchObject({
    kind: 'unavailable',
  });
  expect(onDelta.mock.calls).toEqual([[{ content: 'first' }, 0]]);
});

test('a completion times out on silence, however long it has been flowing', async () => {
  const flow = async (response) => {
    for (let piece = 0; piece < 30; piece++) {
      response.write(event({ content: 'a' }));
      await sleep(25);
    }
  };
  const chats = await chatsWith(flow, { PADDOCK_CHAT_TIMEOUT_SECONDS: '0.5' });
  const onDelta = jest.fn();
  await expect(chats.complete('tiny', TASK, { onDelta })).rejects.toMatchObject({
    kind: 'unavailable',
  });
  expect(onDelta).toHaveBeenCalledTimes(30);
});
