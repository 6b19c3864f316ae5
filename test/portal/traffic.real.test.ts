import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { WORKFLOW_BUNDLE_PATH } from '../../src/platform/paths';
import { freePort } from '../../src/platform/processes';
import { alerts, dashboard, promtool } from '../support/monitoring';
import { startOtlpReceiver } from '../support/otlp-receiver';
import { startPipeline } from '../support/pipeline';
import { bearer, portalClient } from '../support/portal';

const TRACE = '0af7651916cd43dd8448eb211c80319c';
const CALLER = { traceparent: `00-${TRACE}-b7ad6b7169203331-01` };
const HUB_TOKEN = 'hf_not_for_any_span';
const WORDS = 'good morning';

let id, key, usage, history, keysTable, savedKeys, receiver;
let portalMetrics: string, workerMetrics: string;

// One story, from a submission to a clean stop. The tests read what it left.
beforeAll(async () => {
  receiver = await startOtlpReceiver();
  const ports = [await freePort(), await freePort()];
  const pipeline = await startPipeline({
    OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url,
    PADDOCK_PORTAL_METRICS_PORT: `${ports[0]}`,
    PADDOCK_METRICS_PORT: `${ports[1]}`,
    PADDOCK_SCORE_REPLIES: '2',
    PADDOCK_PROFILE_BATCH_SIZES: '1',
  });
  try {
    const { paddock, hub, stack, temporal, run } = pipeline;
    ({ key } = await paddock.keys.create('ann'));
    const ann = (await portalClient(stack.portal_url)).as(bearer(key));
    const model = { ...hub.addModel('acme/tiny', { seed: 1 }), hf_token: HUB_TOKEN };
    const submitted = await ann.post('/models/submit', model, CALLER);
    expect(submitted).toMatchObject({ status: 200 });
    id = submitted.body.submission_id;
    const { workflow_id } = await paddock.waitUntil(id, 'settled');

    const chat = { model: id, messages: [{ role: 'user', content: WORDS }], max_tokens: 4 };
    const whole = await ann.post('/v1/chat/completions', { ...chat, ignore_eos: true });
    ({ usage } = whole.body);
    await ann.post('/v1/chat/completions', { ...chat, ignore_eos: true, stream: true });
    await ann.post('/v1/chat/completions', { ...chat, model: WORDS });
    await ann.get(`/models/${key}`);
    [portalMetrics, workerMetrics] = await Promise.all(
      ports.map(async (port) => (await fetch(`http://127.0.0.1:${port}/metrics`)).text()),
    );

    expect(await ann.post(`/models/${id}/teardown`, {})).toMatchObject({ status: 200 });
    history = await temporal.workflow.getHandle(workflow_id).fetchHistory();
    await run('down');
    savedKeys = await paddock.keys.list();
    keysTable = (await run('keys', 'list')).stdout;
  } finally {
    await pipeline.stop();
    receiver.close();
  }
});

function lineage(name: string, beneath = '') {
  const spans = receiver.spans();
  const chain = (span) =>
    span ? [...chain(spans.find(({ id }) => id === span.parent)), span] : [];
  return spans
    .filter((span) => span.name === name)
    .map((span) => chain(span).map((one) => one.name))
    .find((names) => names.join().includes(beneath));
}

test('the portal counts chats and tokens by model, and names nothing that a caller typed', async () => {
  expect(portalMetrics.split('\n')).toEqual(
    expect.arrayContaining([
      `paddock_chat_requests_total{model="${id}",outcome="ok"} 2`,
      'paddock_chat_requests_total{model="(none)",outcome="refused"} 1',
      `paddock_chat_tokens_total{model="${id}",direction="input"} ${2 * usage.prompt_tokens}`,
      `paddock_chat_tokens_total{model="${id}",direction="output"} ${2 * usage.completion_tokens}`,
      `paddock_chat_queue_seconds_count{model="${id}"} 2`,
      `paddock_chat_first_token_seconds_count{model="${id}"} 1`,
      'paddock_http_requests_total{method="GET",route="/models/:id",status="404"} 1',
    ]),
  );
  expect(portalMetrics).not.toMatch(RegExp(`${WORDS}|${key}`));
  const own = `${portalMetrics}${workerMetrics}`.match(/^(# \w+ )?paddock_.*\n/gm).join('');
  await promtool(['check', 'metrics'], own);
});

test('every metric that an alert or the dashboard names is exported', () => {
  const named = JSON.stringify([alerts, dashboard]).match(/paddock_\w+/g);
  const exported = `${portalMetrics}${workerMetrics}`.match(/(?<=^(# TYPE )?)paddock_\w+/gm);
  expect(named.length).toBeGreaterThan(20);
  expect(named.filter((name) => !exported.includes(name))).toEqual([]);
});

test("a key's usage outlasts a stop, and the command shows it", () => {
  const [input_tokens, output_tokens] = [2 * usage.prompt_tokens, 2 * usage.completion_tokens];
  expect(savedKeys).toMatchObject([{ requests: 6, input_tokens, output_tokens }]);
  expect(keysTable).toMatch(RegExp(`\\d\\d:\\d\\d +6 +${input_tokens} +${output_tokens}`));
});

test("one trace leads from the caller's request through the workflow to its activities", () => {
  const start = [
    'POST /models/submit',
    'StartWorkflow:SubmissionWorkflow',
    'RunWorkflow:SubmissionWorkflow',
  ];
  expect(lineage('RunActivity:preflight')).toEqual([...start, 'RunActivity:preflight']);
  expect(lineage('RunWorkflow:QualityWorkflow')).toEqual([...start, 'RunWorkflow:QualityWorkflow']);
  expect(receiver.spans().find(({ name }) => name === 'RunActivity:preflight')).toMatchObject({
    ...{ service: 'paddock-worker', trace: TRACE },
    attributes: { 'paddock.submission_id': id },
  });
});

test('an order and a chat are traced under their own requests', () => {
  expect(lineage('RunActivity:recordStatus', 'teardown')).toEqual([
    'POST /models/:id/teardown',
    'UpdateWorkflow:teardown',
    'RunActivity:recordStatus',
  ]);
  expect(lineage('chat')).toEqual(['POST /v1/chat/completions', 'chat']);
});

test('no span holds a key, a hub token or the text of a chat', () => {
  expect([key, HUB_TOKEN, WORDS].filter((text) => receiver.bytes().includes(text))).toEqual([]);
});

test('a traced history replays without a tracer', async () => {
  expect(JSON.stringify(history)).toContain('traceparent');
  Runtime.install({ logger: new DefaultLogger('ERROR', () => undefined) });
  await Worker.runReplayHistory({ workflowBundle: { codePath: WORKFLOW_BUNDLE_PATH } }, history);
});
