import { z } from 'zod';
import { bearer, openPortal, type Caller, type Portal } from '../support/portal';
import { scratchFolder } from '../support/scratch';

const TOKEN = 'very-private-0123456789';
const model_repo = 'acme/tiny';

let portal: Portal;
let operator: Caller;
beforeAll(async () => {
  portal = await openPortal({ PADDOCK_HOME: scratchFolder(), PADDOCK_MAX_OUTPUT_TOKENS: '99' });
  operator = portal.as(bearer((await portal.paddock.keys.create('operator')).key));
});
afterAll(() => portal.close());

test.each<[string, unknown, number, RegExp]>([
  ['cut-off JSON', `{"hf_token": "${TOKEN}"`, 400, /not valid JSON/],
  ['an unquoted token', `{"hf_token": ${TOKEN}}`, 400, /not valid JSON/],
  ['UTF-16', Buffer.from('\ufeff{}', 'utf16le'), 400, /not UTF-8/],
  ['a wrong type after a BOM', '\ufeff{"model_repo": 7}', 400, /^model_repo is 7/],
  ['a list', [], 400, /is a list/],
  ['nothing', '', 400, /^model_repo is missing/],
  ['a prototype', '{"model_repo": "a/b", "__proto__": {}}', 400, /__proto__ is not a known key/],
  ['too many bytes', { model_repo: 'x'.repeat(270_000) }, 413, /262144 bytes/],
  ['too many keys', { ...Array(101).fill(0) }, 400, /more than 100 keys/],
  ['deep nesting', '['.repeat(100_000), 400, /^The body is nested over 64 deep/],
  ['a long list', { model_repo, labels: Array(50_000).fill([]) }, 400, /^labels has 50000 [^\n]*$/],
  ['a token with a space', { model_repo, hf_token: `${TOKEN} x` }, 400, /token alone/],
  ['a token in a list', { model_repo, HF_Token: [TOKEN] }, 400, /token alone/],
  ['two tokens', { model_repo, hf_token: TOKEN, hf_auth_token: 'other' }, 400, /differ/],
  [
    'a reward folder',
    { model_repo, reward_repo: '/models/reward' },
    400,
    /reward_repo is a folder/,
  ],
  ['a folder', { model_repo: scratchFolder() }, 400, /never reads one/],
  ['a disguised folder', { 'Model-Repo': ' \u200b/no/such/folder' }, 400, /never reads one/],
  ['a relative path', { model_repo: '../models' }, 400, /not a repository's name/],
])(
  'a body with %s is refused by its cause, and no token comes back',
  async (_, given, code, cause) => {
    for (const path of ['/models/submit', '/models/check']) {
      const { status, body } = await operator.post(path, given);
      expect([status, body.error]).toEqual([code, expect.stringMatching(cause)]);
      expect(JSON.stringify(body)).not.toContain(TOKEN.slice(0, 8));
    }
  },
);

test('each bad field is named by its path', async () => {
  const given = { model_repo, quantization: 'q9', generation_params: { top_p: 2 } };
  const { problems } = (await operator.post('/models/submit', given)).body;
  expect(problems.map(({ field }) => field)).toEqual(['quantization', 'generation_params.top_p']);
});

const badParts = Array(400).fill({ role: 'user', content: Array(1000).fill(0) });
const badTurns = Array(5000).fill({ sendr: 0 });

test.each<[string, object, RegExp]>([
  ['/v1/chat/completions', { model: 'a', messages: badParts }, /^messages\[0\].content\[0\] is 0/],
  ['/models/a_v1/chat', { chat_history: badTurns }, /^chat_history\[0\].sendr .* mean sender/],
  ['/battles', { chat_history: badTurns }, /^chat_history\[0\].sendr/],
  ['/feedback/a_v1', { conversation: { chat_history: badTurns } }, /^conversation.chat_history/],
])('%s stops at the first of very many problems', async (path, given, first) => {
  const { status, body } = await operator.post(path, given);
  const lines = (body.error.message ?? body.error).split('\n');
  expect([status, lines.length, lines.at(-1)]).toEqual([400, 11, 'And many more.']);
  expect(lines[0]).toMatch(first);
});

test.each(['text/plain', 'application/x-www-form-urlencoded'])('%s is refused', async (type) => {
  const { status, body } = await operator.post('/models/submit', '{}', { 'content-type': type });
  expect([status, body.error]).toEqual([415, expect.stringContaining('application/json')]);
});

test.each<[string, number, RegExp]>([
  ['/models/nope_v1', 404, /nope_v1/],
  ['/models/nope_v1/logs', 404, /nope_v1/],
  ['/models/nope_v1/events', 404, /nope_v1/],
  ['/models/nope_v1/teardown', 404, /nope_v1/],
  ['/models/%00', 404, /submission/],
  ['/models/%zz', 400, /%-escape/],
  [`/models/${'x'.repeat(201)}`, 414, /too long/],
  ['/nowhere?key=1', 404, /no route GET \/nowhere\./],
  ['/submissions?limit=201', 400, /^limit is 201/],
  ['/submissions?status=gone', 400, /^status is "gone"/],
  ['/submissions?query=a&query=b', 400, /^query is a list/],
])('GET %s is refused by its cause', async (path, code, cause) => {
  const { status, body } = await operator.get(path);
  expect([status, body.error]).toEqual([code, expect.stringMatching(cause)]);
});

test('an empty parameter counts as left out', async () => {
  expect((await operator.get('/submissions?query=&status=')).body).toEqual({
    records: [],
    total: 0,
  });
});

test('an outage is a 503 that says nothing of its cause', async () => {
  const search = jest.spyOn(portal.paddock, 'search');
  search.mockRejectedValueOnce(new Error('connect ECONNREFUSED db.internal:5432'));
  const log = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  const { status, headers, body } = await operator.get('/submissions');
  const logged = log.mock.calls.join();
  log.mockRestore();
  expect([status, headers['retry-after'], body.kind]).toEqual([503, '5', 'unavailable']);
  expect(JSON.stringify(body)).not.toMatch(/db\.internal|ECONN/);
  expect(logged).toContain('db.internal');
});

test("the document shows the fields that validate, with the operator's limits", () => {
  const bodyOf = (path: string) =>
    portal.document.paths[path].post.requestBody.content['application/json'].schema;
  const submit = bodyOf('/models/submit');
  expect(submit.required).toEqual(['model_repo']);
  const { max_output_tokens } = submit.properties.generation_params.properties;
  expect(max_output_tokens.description).toBe('a whole number from 1 to 99');
  const accepts = (body: unknown) => z.fromJSONSchema(submit).safeParse(body).success;
  expect(accepts({ model_repo, formatter: { preset: 'chatml', truncate_by_message: true } })).toBe(
    true,
  );
  expect(accepts({ model_repo, formatter: { preset: 'none' } })).toBe(false);
  expect(bodyOf('/models/{id}/chat').properties.chat_history.items.required).toEqual([
    'sender',
    'message',
  ]);
});
