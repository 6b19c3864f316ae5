import type { Command } from 'commander';
import { describeErasure } from '../arena/erasure-wording';
import { Refusal } from '../platform/refusal';
import { print, withPaddock, type OutputOptions } from './session';

interface Options extends OutputOptions {
  product?: string;
  withoutUserId?: boolean;
}

export function addEraseCommand(program: Command): void {
  program
    .command('erase')
    .description("erase a user's conversations and comments, and keep their votes and thumbs")
    .argument('[user_id]', 'as the product sent it with battles and feedback')
    .option('--product <developer>', 'for operators: whose key sent them (default: your own)')
    .option('--without-user-id', 'instead, erase all that the product sent without a user_id')
    .option('--json', 'print the counts')
    .action(async (userId: string | undefined, { product, withoutUserId, json }: Options) => {
      if ((userId === undefined) === !withoutUserId) {
        throw new Refusal("Give either a user's id or --without-user-id.");
      }
      const erasure = await withPaddock(({ arena }) =>
        userId === undefined
          ? arena.eraseWithoutUserId({ product })
          : arena.eraseUser(userId, { product }),
      );
      print(erasure, { json }, () => describeErasure(erasure).join('\n'));
    });
}
