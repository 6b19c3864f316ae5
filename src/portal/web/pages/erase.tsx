import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { describeErasure } from '../../../arena/erasure-wording';
import type { Erasure } from '../../../arena/types';
import { client } from '../client';
import { placeErrors } from '../field-errors';
import { Checkbox, Field } from '../parts/field';
import { Card, Notice, Page, Problem } from '../parts/page';
import { useSession } from '../session';
import { useKept } from '../use-kept';
import { useAction } from '../use-request';
import { forWeb } from '../wording';

const WHOSE = {
  user: 'One user of a product',
  unnamed: 'All that was sent without a user id, as these pages do',
};

export function ErasePage(): VNode {
  const session = useSession();
  const [whose, setWhose] = useKept('erase/whose', 'user');
  const [userId, setUserId] = useKept('erase/user', '');
  const [product, setProduct] = useKept('erase/product', session.developer_uid);
  const [isSure, setSure] = useState(false);
  const [erasure, setErasure] = useState<Erasure>();
  const { run, clear, error, isBusy } = useAction();
  const errors = placeErrors(
    error,
    'form',
    session.role === 'operator' ? /^(user_id|product)/ : /^user_id/,
  );
  // The tick is for what stood in the fields when it was made.
  useLayoutEffect(() => {
    setSure(false);
    clear();
  }, [whose, userId, product]);
  const isReady = isSure && product.trim() !== '' && (whose !== 'user' || userId.trim() !== '');

  function erase(event: Event): void {
    event.preventDefault();
    if (!isReady) return;
    run(async () => {
      setErasure(undefined);
      const erased = await client.erase(product.trim(), whose === 'user' ? userId.trim() : null);
      setErasure(erased);
      setSure(false);
      // An id that matched nothing may be mistyped, and stays to be corrected.
      if (erased.battles + erased.feedback > 0) setUserId('');
    });
  }

  return (
    <Page
      title="Erase conversations"
      lead="Removes the text of battles, rated chats and comments. Votes and thumbs stay."
    >
      <Card title="What to erase">
        <form class="stack" onSubmit={erase}>
          <Field label="Whose" options={WHOSE} value={whose} onValue={setWhose} />
          {whose === 'user' && (
            <Field
              label="User id"
              kind="code"
              hint="The id that the product sent for this user."
              error={errors.user_id}
              value={userId}
              onValue={setUserId}
            />
          )}
          {session.role === 'operator' && (
            <Field
              label="Product"
              kind="code"
              hint="The developer whose key sent the conversations."
              error={errors.product}
              value={product}
              onValue={setProduct}
            />
          )}
          <Checkbox label="I know that this cannot be undone" checked={isSure} onValue={setSure} />
          <div class="row">
            <button class="primary" aria-disabled={isBusy || !isReady}>
              Erase
            </button>
          </div>
          {error && errors.form && <Problem error={error} />}
          {erasure && <Notice tone="info">{forWeb(describeErasure(erasure).join(' '))}</Notice>}
        </form>
      </Card>
    </Page>
  );
}
