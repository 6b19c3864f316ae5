import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { changeAddress } from './scroll-position';

export interface Route {
  /** Each `:name` matches one segment of the path, which is passed to `page`. */
  path: string;
  page: (...segments: string[]) => VNode;
  /** Its label in the header's menu, if it is listed there. */
  menu?: string;
}

export function navigate(to: string, { replace = false } = {}): void {
  const isNewPage = new URL(to, location.href).pathname !== location.pathname;
  changeAddress(to, replace);
  dispatchEvent(new PopStateEvent('popstate'));
  if (!isNewPage) return;
  // Reset the scroll and focus as a page load would, for keyboards and screen readers.
  scrollTo(0, 0);
  document.querySelector('main')?.focus({ preventScroll: true });
}

export function useAddress(): URL {
  const [, setAddress] = useState(location.href);
  useLayoutEffect(() => {
    const update = (): void => setAddress(location.href);
    addEventListener('popstate', update);
    return () => removeEventListener('popstate', update);
  }, []);
  return new URL(location.href);
}

export function matchRoute(routes: readonly Route[], pathname: string): VNode | undefined {
  for (const { path, page } of routes) {
    const pattern = path.replace(/\/$/, '').replace(/:\w+/g, '([^/]+)');
    const found = new RegExp(`^${pattern}/?$`).exec(pathname);
    if (!found) continue;
    try {
      return page(...found.slice(1).map(decodeURIComponent));
    } catch {
      // A path with a broken %-escape matches no page.
      return undefined;
    }
  }
  return undefined;
}

interface LinkProps {
  to: string;
  class?: string;
  isCurrent?: boolean;
  children: ComponentChildren;
}

export function Link({ to, isCurrent, ...rest }: LinkProps): VNode {
  function follow(event: MouseEvent): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  }
  return <a href={to} aria-current={isCurrent ? 'page' : undefined} onClick={follow} {...rest} />;
}
