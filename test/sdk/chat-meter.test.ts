import { ReplyFailure } from '../../src/chat/replier';
import { Refusal, TooMany } from '../../src/platform/refusal';
import { meterChat } from '../../src/sdk/chat-meter';

async function reportOf(options, ask) {
  const watcher = jest.fn();
  await meterChat(new Set([watcher]), options, ask).catch(() => undefined);
  expect(watcher).toHaveBeenCalledTimes(1);
  return watcher.mock.calls[0][0];
}

afterEach(() => jest.restoreAllMocks());

test('a wait counts as queue time, and towards the first token', async () => {
  const now = jest.spyOn(performance, 'now').mockReturnValue(0);
  const report = await reportOf({ onPiece() {} }, async ({ onFound, whileWaking, onPiece }) => {
    onFound('tiny');
    await whileWaking(Promise.resolve().then(() => now.mockReturnValue(2000)));
    for (const ms of [3000, 5000]) {
      now.mockReturnValue(ms);
      onPiece('a');
    }
    return { input_tokens: 7, output_tokens: 2 };
  });
  expect(report).toEqual({
    ...{ model: 'tiny', outcome: 'ok', input_tokens: 7, output_tokens: 2 },
    ...{ queueSeconds: 2, firstTokenSeconds: 3, seconds: 5 },
  });
});

test.each([
  ['a bad request', 'refused', new Refusal('')],
  ['a full queue', 'busy', new TooMany('', 1)],
  ['a service that is down', 'error', new Refusal('', 'unavailable')],
  ['a function that throws', 'error', new ReplyFailure('')],
  ["Paddock's own fault", 'error', new Error()],
  ['a caller who leaves', 'cancelled', new Error(), AbortSignal.abort()],
])('%s counts as %s', async (...[, outcome, error, signal]) => {
  expect(await reportOf({ signal }, () => Promise.reject(error))).toMatchObject({ outcome });
});
