import { MAX_MODELS, MODEL_IDLE_MS, PortalMetrics } from '../../src/portal/metrics';

const CHAT = {
  ...({ outcome: 'ok', seconds: 1, queueSeconds: 0, firstTokenSeconds: 0.1 } as const),
  ...{ input_tokens: 3, output_tokens: 2 },
};
const modelsIn = async (metrics: PortalMetrics) =>
  new Set((await metrics.scrape()).match(/(?<=model=")[^"]+/g));

afterEach(() => jest.restoreAllMocks());

test('models beyond the limit share a label, until idle ones have made room', async () => {
  const metrics = new PortalMetrics();
  const now = jest.spyOn(Date, 'now').mockReturnValue(0);
  for (let at = 0; at < MAX_MODELS + 50; at++) metrics.countChat({ ...CHAT, model: `m${at}` });
  expect((await modelsIn(metrics)).size).toBe(MAX_MODELS + 1);
  expect(await metrics.scrape()).toContain('{model="(other)",outcome="ok"} 50');

  now.mockReturnValue(MODEL_IDLE_MS);
  metrics.countChat({ ...CHAT, model: 'm0' });
  now.mockReturnValue(MODEL_IDLE_MS + 1);
  metrics.countChat({ ...CHAT, model: 'new' });
  expect(await modelsIn(metrics)).toEqual(new Set(['m0', 'new', '(other)']));
});
