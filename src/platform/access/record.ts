import { z } from 'zod';

export const identitySchema = z.object({
  developer_uid: z.string(),
  role: z.enum(['developer', 'operator']),
});
/** Who is calling. An operator may steer anyone's submissions, and manage keys. */
export type Identity = z.infer<typeof identitySchema>;

export const keyInfoSchema = identitySchema.extend({
  key_id: z.string(),
  created_at: z.iso.datetime({ offset: true }),
  revoked_at: z.iso.datetime({ offset: true }).nullable(),
  last_used_at: z.iso.datetime({ offset: true }).nullable(),
  requests: z.int().describe('To any route, by the key or a browser session that it began'),
  input_tokens: z.int().describe('Of its finished chats'),
  output_tokens: z.int().describe('Of its finished chats'),
});
/** An API key, without the key: only its hash is stored. */
export type KeyInfo = z.infer<typeof keyInfoSchema>;

export type KeyUse = Pick<KeyInfo, 'requests' | 'input_tokens' | 'output_tokens'>;
