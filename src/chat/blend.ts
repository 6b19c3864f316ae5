import { fingerprint } from '../platform/fingerprint';
import { drawMember, type BlendMember, type BlendSubmission } from './composite';
import { ReplyFailure, type Inherited, type Members, type Replier } from './replier';

/** Draws one member for each reply. Those that are no longer deployed are left out. */
export function blendReplier(id: string, blend: BlendSubmission, members: Members): Replier {
  async function draw(seed: number | undefined, { onAnswerer }: Inherited): Promise<BlendMember> {
    const states = blend.submissions.map(({ submission_id }) => members.isDeployed(submission_id));
    const deployed = await Promise.all(states);
    const chance =
      seed === undefined ? Math.random() : parseInt(fingerprint(`${id}/${seed}`, 8), 16) / 2 ** 32;
    const member = drawMember(
      blend.submissions.filter((_, index) => deployed[index]),
      chance,
    );
    if (!member) throw new ReplyFailure(`None of the members of ${id} is deployed. Redeploy one.`);
    onAnswerer?.(member.submission_id);
    return member;
  }
  const passDown = <T extends Inherited>(options: T, { override }: BlendMember): T => ({
    ...options,
    overrides: { ...blend.override, ...override, ...options.overrides },
  });

  return {
    async chat(conversation, options) {
      const member = await draw(options.seed, options);
      return (await members.find(member.submission_id)).chat(
        conversation,
        passDown(options, member),
      );
    },
    async complete(task, options) {
      const member = await draw(task.seed, options);
      return (await members.find(member.submission_id)).complete(task, passDown(options, member));
    },
  };
}
