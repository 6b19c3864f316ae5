import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { useKeptHere } from './use-kept-here';

interface ComposerProps {
  isReplying: boolean;
  /** Why nothing can be sent now. The box still takes text, so that it keeps the focus. */
  obstacle?: string;
  onSend: (text: string) => void;
  onStop: () => void;
}

export function Composer({ isReplying, obstacle, onSend, onStop }: ComposerProps): VNode {
  const [text, setText] = useKeptHere('message', '');
  const box = useRef<HTMLTextAreaElement>(null);
  function send(event: Event): void {
    event.preventDefault();
    if (isReplying || obstacle || !text.trim()) return;
    onSend(text.trim());
    setText('');
    // Left on the button, the next space that is typed would stop the reply.
    box.current?.focus();
  }
  return (
    <div class="composer">
      <textarea
        ref={box}
        aria-label="Message"
        placeholder={obstacle ?? 'Write a message. Enter sends it.'}
        rows={2}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) send(event);
          if (event.key === 'Escape') onStop();
        }}
      />
      <button
        class={isReplying ? '' : 'primary'}
        disabled={!!obstacle && !isReplying}
        onClick={isReplying ? onStop : send}
      >
        {isReplying ? 'Stop' : 'Send'}
      </button>
    </div>
  );
}
