import { Component, type PropsWithChildren, type ReactNode } from 'react';
import { messageOf } from '../../../base/errors.js';
import { Notice } from './messages.js';

/** Keeps the menu when a screen can't be drawn, as after an upgrade that has replaced the page's files. */
export class FaultBoundary extends Component<PropsWithChildren<{ instead?: ReactNode }>, { fault?: string }> {
  override state: { fault?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { fault: messageOf(error) };
  }

  override render() {
    const { fault } = this.state;
    if (fault === undefined) {
      return this.props.children;
    }
    return (
      this.props.instead ?? (
        <Notice tone="red" title="This screen can't be shown">
          {`Reload the page. If sal was upgraded, restart \`sal web\` and the daemon.\n${fault}`}
        </Notice>
      )
    );
  }
}
