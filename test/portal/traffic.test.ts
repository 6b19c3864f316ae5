import { freePort } from '../../src/platform/processes';
import { KeyUsage } from '../../src/platform/access/usage';
import { bearer, openPortal } from '../support/portal';
import { scratchFolder } from '../support/scratch';

test("a session's requests count for its key, and no request writes", async () => {
  const { as, paddock, close } = await openPortal({ PADDOCK_HOME: scratchFolder() });
  const saves = jest.spyOn(paddock.access.usage, 'save');
  try {
    const [{ key }] = [await paddock.keys.create('ann'), await paddock.keys.create('ann')];
    const [cookie] = (await as().post('/session', { key })).headers['set-cookie'];
    await as({ cookie: cookie.split(';')[0] }).get('/session');
    await as(bearer(key)).get('/session');
    await as(bearer(`${key}0`)).get('/session');
    expect(saves).not.toHaveBeenCalled();
    const keys = (await paddock.keys.list()).sort((one, other) => other.requests - one.requests);
    expect(keys).toMatchObject([
      { key_id: key.split('_')[1], requests: 2, last_used_at: expect.any(String) },
      { requests: 0, last_used_at: null },
    ]);
  } finally {
    await close();
  }
});

test('usage that could not be saved is tried again, until it has been', async () => {
  const execute = jest.fn().mockRejectedValueOnce(new Error('down'));
  const usage = new KeyUsage({ transaction: () => ({ execute }) } as never);
  usage.count('a', { requests: 1 });
  await expect(usage.save()).rejects.toThrow('down');
  await usage.save();
  await usage.save();
  expect(execute).toHaveBeenCalledTimes(2);
});

test('unknown addresses share one series, and a port that is taken is named', async () => {
  const env = { PADDOCK_HOME: scratchFolder(), PADDOCK_PORTAL_METRICS_PORT: `${await freePort()}` };
  const { as, close } = await openPortal(env);
  try {
    await Promise.all([as().get('/metrics'), as().send('PATCH', '/anything')]);
    const response = await fetch(`http://127.0.0.1:${env.PADDOCK_PORTAL_METRICS_PORT}/metrics`);
    expect(await response.text()).toContain('{method="(none)",route="(none)",status="404"} 2');
    await expect(openPortal(env)).rejects.toThrow('Change PADDOCK_PORTAL_METRICS_PORT');
  } finally {
    await close();
  }
});
