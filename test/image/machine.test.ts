import { requireBuilder } from './machine';

it.each([
  [1000, 'sudo --preserve-env'],
  [0, 'apt-get install buildah debootstrap bubblewrap'],
])('tells user %i of a bare machine what to do', async (user, advice) => {
  jest.spyOn(process, 'getuid').mockReturnValue(user);
  process.env.PATH = '';
  await expect(requireBuilder()).rejects.toThrow(advice);
});
