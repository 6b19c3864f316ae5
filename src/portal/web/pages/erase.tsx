import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { describeErasure } from '../../../arena/erasure-wording';
import type { Erasure } from '../../../arena/types';
import { client } from '../client';
import { Checkbox, Field } from '../parts/field';
import { Card, Notice, Page, Problem } from '../parts/page';
import { useSession } from '../session';
import { useAction } from '../use-request';

const WHOSE = {
  user: 'One user of a product',
  unnamed: 'All that was sent without a user id, as these pages do',
};

export function ErasePage(): VNode {
  const session = useSession();
  const [whose, setWhose] = useState('user');
  const [userId, setUserId] = useState('');
  const [product, setProduct] = useState(session.developer_uid);
  const [isSure, setSure] = useState(false);
  const [erasure, setErasure] = useState<Erasure>();
  const { run, error, isBusy } = useAction();
  const isReady = isSure && product.trim() !== '' && (whose !== 'user' || userId.trim() !== '');

  function erase(event: Event): void {
    event.preventDefault();
    if (!isReady) return;
    run(async () => {
      setErasure(undefined);
      setErasure(await client.erase(product.trim(), whose === 'user' ? userId.trim() : null));
      setSure(false);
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
              hint="The user_id that the product sent."
              value={userId}
              onValue={setUserId}
            />
          )}
          {session.role === 'operator' && (
            <Field
              label="Product"
              kind="code"
              hint="The developer whose key sent the conversations."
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
          {error && <Problem error={error} />}
          {erasure && <Notice tone="info">{describeErasure(erasure).join(' ')}</Notice>}
        </form>
      </Card>
    </Page>
  );
}
