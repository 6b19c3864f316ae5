import { recordVote } from '../../src/arena/queries/votes';
import { parseConversation } from '../../src/chat/conversation-input';
import { connect } from '../../src/client';
import { loadConfig } from '../../src/config';
import { openRegistry, type Registry } from '../../src/registry';
import { runPaddock } from '../support/command';
import { addRecord } from '../support/deployed';
import { bearer, openPortal, type Caller, type Portal } from '../support/portal';
import { scratchFolder } from '../support/scratch';

const [STRONG, WEAK, NEW] = ['acme-strong_v1', 'acme-weak_v1', 'acme-new_v1'];
const FORMULA = '=SUM(1,"é")';
const conversation = {
  bot_name: 'Old_Tom',
  chat_history: [
    { sender: 'user', message: 'Hello' },
    { sender: 'Old_Tom', message: '<b>Hi</b>' },
  ],
};

let portal: Portal, registry: Registry, ada: Caller, bob: Caller, adasKey: string;

beforeAll(async () => {
  const env = { PADDOCK_HOME: scratchFolder() };
  portal = await openPortal(env);
  registry = await openRegistry(loadConfig(env));
  await addRecord(registry, 'new');
  await addRecord(registry, 'weak', {}, 'inactive');
  await addRecord(registry, 'strong', { developer_uid: 'ada', model_name: FORMULA });
  await addRecord(registry, 'failed', {}, 'failed');
  for (const winner of ['left', 'left', 'tie', 'right'] as const) {
    await registry.votes.add({ left: STRONG, right: WEAK, winner });
  }
  adasKey = (await portal.paddock.keys.create('ada')).key;
  ada = portal.as(bearer(adasKey));
  bob = portal.as({ developer_key: (await portal.paddock.keys.create('bob')).key });
});
afterAll(() => Promise.all([portal.close(), registry.close()]));

it('lists the rated best first, then the deployed that have no votes', async () => {
  expect((await bob.get('/ratings')).body).toMatchObject([
    { name: STRONG, model_name: FORMULA, votes: 4, wins: 2.5, win_rate: 0.625, group: 1 },
    { name: WEAK, status: 'inactive', wins: 1.5 },
    { name: NEW, rating: null, interval: null, votes: 0, win_rate: null },
  ]);
  const { body } = await bob.get('/ratings?end_date=2020-01-01');
  expect(body).toMatchObject([{ name: NEW }, { name: STRONG, rating: null }]);
});

it("gives Chaiverse's leaderboard, by when submissions were made", async () => {
  const { body } = await bob.get('/leaderboard');
  expect(body[STRONG]).toMatchObject({ num_battles: 4, num_wins: 2.5, is_custom_reward: false });
  expect(body[STRONG].elo_rating).toBeGreaterThan(1000);
  expect((await bob.get('/latest_leaderboard')).body).toEqual(body);
  const { timestamp } = body[STRONG];
  const within = async (query) => Object.keys((await bob.get(`/leaderboard?${query}`)).body);
  expect(await within(`start_date=${timestamp}&end_date=${timestamp.slice(0, 10)}`)).toContain(
    STRONG,
  );
  expect(await within('end_date=2020-01-01T00:00:00%2B08:00')).toEqual([]);
  expect(await within('start_date=2999-01-01&end_date=')).toEqual([]);
  expect((await portal.as().get('/competitions')).body).toHaveLength(1);
});

it('shows conversations to their developer alone, and counts to anyone', async () => {
  expect((await ada.get(`/feedback/${STRONG}`)).body).toEqual({
    thumbs_up: 0,
    thumbs_down: 0,
    feedback: {},
    next: null,
  });
  const said = { conversation, thumbs_up: true, text: FORMULA, user_id: 'a_bot@example.com' };
  const { conversation_id } = (await bob.post(`/feedback/${STRONG}`, said)).body;
  await bob.post(`/feedback/${STRONG}`, { ...said, thumbs_up: false, user_id: 'another' });
  expect(conversation_id).toMatch(/^_bot_[0-9a-f]+_[0-9a-f]+_\d{13}_\d{10}$/);

  const { body } = await ada.get(`/feedback/${STRONG}`);
  const { messages, ...entry } = body.feedback[conversation_id];
  expect(entry).toEqual({
    conversation_id,
    memory: '',
    prompt: '',
    thumbs_up: true,
    text: FORMULA,
    model_name: FORMULA,
    public: true,
  });
  expect(
    messages.map(({ content, sender }) => [content, sender.name, sender.uid.includes('_bot')]),
  ).toEqual([
    ['Hello', 'User', false],
    ['<b>Hi</b>', 'Old_Tom', true],
  ]);
  expect(messages[0].sent_date < messages[1].sent_date).toBe(true);
  expect(JSON.stringify(body)).not.toMatch(/example\.com|bob/);
  for (const query of ['', '?before=9999999999999']) {
    expect((await bob.get(`/feedback/${STRONG}${query}`)).body).toEqual({
      thumbs_up: 1,
      thumbs_down: 1,
      feedback: {},
      next: null,
    });
  }
});

it('splits long feedback into pages, and loses none', async () => {
  const { arena } = portal.paddock;
  const long = { ...conversation, memory: 'x'.repeat(199_000) };
  for (let user = 0; user < 90; user++) {
    await arena.addFeedback(NEW, { conversation: long, thumbs_up: true, user_id: `${user}` });
  }
  const first = await arena.feedback(NEW);
  const second = await arena.feedback(NEW, { before: first.next });
  expect([first, second].map(({ feedback }) => Object.keys(feedback).length)).toEqual([81, 9]);
  expect(second.next).toBeNull();
});

it.each([
  [
    '/ratings?start_date=2025-02-30',
    undefined,
    400,
    'start_date is "2025-02-30", but must be a date',
  ],
  ['/leaderboard?start_date=2025-03-02&end_date=2025-03-01', undefined, 400, 'Swap them'],
  ['/votes?format=xml', undefined, 400, 'json, csv'],
  ['/votes?after=1e10', undefined, 400, 'whole number'],
  ['/feedback/none', undefined, 404, 'no submission'],
  ['/battles/none/vote', { winner: 'both' }, 400, 'left, right, tie'],
  ['/battles/none/vote', { winner: 'Tie' }, 404, 'expired'],
  ['/battles', { memory: 'x'.repeat(200_000), prompt: 'x' }, 400, 'keeps 200000 at most'],
  ['/battles', { chat_history: 'hi' }, 400, 'chat_history'],
  [`/feedback/${NEW}`, { conversation }, 400, 'thumbs_up'],
  [`/feedback/${NEW}`, { thumbs_up: true }, 400, 'conversation'],
  [`/feedback/${NEW}`, { conversation: {}, thumbs_up: true }, 400, 'has no messages'],
  [`/feedback/${NEW}`, { conversation, thumbs_up: 1, text: 'x'.repeat(2001) }, 400, '2000'],
  ['/feedback/acme-failed_v1', { conversation, thumbs_up: true }, 409, 'nobody has chatted'],
])('refuses a bad request to %s (%#)', async (path, sent, status, text) => {
  const answer = await bob.send(sent ? 'POST' : 'GET', path, sent);
  expect(answer).toMatchObject({ status, body: { error: expect.stringContaining(text) } });
});

it('exports names as text that a spreadsheet does not run', async () => {
  const { body, headers } = await bob.get('/ratings?format=csv');
  expect(headers['content-type']).toBe('text/csv; charset=utf-8');
  expect(body).toContain(`\r\n${STRONG},"'=SUM(1,""é"")",acme/strong,ada,model,deployed,`);
});

it('exports every vote, over several pages, and rates by the latest', async () => {
  await registry.votes['db'].transaction().execute(async (transaction) => {
    for (let more = 0; more < 2000; more++) {
      await recordVote(transaction, { left: WEAK, right: STRONG, winner: 'left' }, null);
    }
  });
  const all = (await bob.get('/votes')).body;
  expect(all.map(({ number }) => number)).toEqual(Array.from({ length: 2004 }, (_, n) => n + 1));
  expect((await bob.get('/votes?after=2004')).body).toEqual([]);
  expect((await bob.get('/votes?format=csv&after=2&limit=1')).body).toBe(
    `number,timestamp,left,right,winner\r\n3,${all[2].timestamp},${STRONG},${WEAK},tie\r\n`,
  );
  expect((await bob.get('/leaderboard')).body[WEAK].num_wins).toBe(2001.5);
}, 60_000);

it("erases only a key's own users, unless an operator names the product", async () => {
  const operator = portal.as(bearer((await portal.paddock.keys.create('operator')).key));
  const user_id = 'é/?%'.repeat(50);
  const path = `/users/${encodeURIComponent(user_id)}`;
  const erase = async (caller: Caller, at: string) => (await caller.send('DELETE', at)).body;
  for (const product of [ada, bob]) {
    await product.post(`/feedback/${WEAK}`, { conversation, thumbs_up: true, user_id });
    await product.post(`/feedback/${WEAK}`, { conversation, thumbs_up: true });
  }
  expect(await erase(ada, `${path}?product=bob`)).toMatchObject({ kind: 'forbidden' });
  for (const vague of ['/users/', `${path}?product=`, '/conversations?without_user_id=false']) {
    expect(await erase(ada, vague)).toHaveProperty('error');
  }
  expect(await erase(ada, path)).toMatchObject({ product: 'ada', feedback: 1, files_purged: true });
  expect(await erase(operator, path)).toMatchObject({ product: 'operator', feedback: 0 });
  expect(await erase(operator, `${path}?product=bob`)).toMatchObject({ feedback: 1 });
  const remote = await connect({ env: { PADDOCK_URL: portal.url, PADDOCK_KEY: adasKey } });
  expect(await remote.arena.eraseUser(user_id)).toMatchObject({ product: 'ada', feedback: 0 });
  expect(await remote.arena.eraseWithoutUserId()).toMatchObject({ feedback: 1 });
  await remote.close();
  const { thumbs_up, feedback } = (await operator.get(`/feedback/${WEAK}`)).body;
  expect([thumbs_up, Object.keys(feedback).length]).toEqual([4, 1]);
});

it('gives operators alone the training data, and says what it left out', async () => {
  const { key } = await portal.paddock.keys.create('operator');
  const after = await registry.votes.latest();
  for (const winner of ['right', 'tie'] as const) {
    const battle = { voter: 'ada', left: STRONG, right: WEAK, replies: { left: 'L', right: 'R' } };
    const id = await registry.battles.open({ ...battle, conversation: parseConversation({}) }, 60);
    await registry.battles.vote(id, 'ada', winner);
  }
  for (const path of ['/votes?format=dpo', '/preferences']) {
    expect((await ada.get(path)).status).toBe(403);
  }
  const { body, headers } = await portal
    .as(bearer(key))
    .get(`/votes?format=dpo&after=${after - 1}`);
  expect(JSON.parse(body)).toMatchObject({ chosen: [{ content: 'R' }] });
  expect(headers['x-paddock-left-out']).toBe('ties=1, erased=0, expired=0, without_battle=1');
  const env = { PADDOCK_URL: portal.url, PADDOCK_KEY: key };
  expect(await runPaddock(env, 'votes', '--format', 'dpo')).toMatchObject({
    stdout: body,
    stderr: expect.stringContaining(`Exported 1 of ${after + 2} votes. Left out: 2 tied`),
  });
});

it('answers the remote SDK as it does the local one', async () => {
  const remote = await connect({ env: { PADDOCK_URL: portal.url, PADDOCK_KEY: adasKey } });
  await remote.arena.addFeedback(STRONG, { conversation, thumbs_up: true });
  const read = ({ arena }) =>
    Promise.all([arena.leaderboard(), arena.votes({ after: 1 }), arena.feedback(STRONG)]);
  expect(await read(remote)).toEqual(await read(portal.paddock));
  await remote.close();
});
