import { Component, type PropsWithChildren } from 'react';
import { messageOf } from '../../../base/errors.js';
import { Notice } from './messages.js';

/** Keeps the menu when a screen can't be drawn, as after an upgrade that has replaced the page's files. */
export class FaultBoundary extends Component<PropsWithChildren, { fault?: string }> {
  override state: { fault?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { fault: messageOf(error) };
  }

  override render() {
    const { fault } = this.state;
    return fault === undefined ? (
      this.props.children
    ) : (
      <Notice tone="red" title="This screen can't be shown">
        {`Reload the page. If sal was upgraded, restart \`sal web\` and the daemon.\n${fault}`}
      </Notice>
    );
  }
}
