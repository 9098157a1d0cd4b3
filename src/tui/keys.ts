import { commandForKey, openHelp, openPalette, start } from './commands/palette.js';
import type { Dashboard } from './dashboard.js';
import { type Dialog, Form, Menu } from './dialogs.js';
import { paneNames } from './panes.js';
import { submit } from './submit.js';
import type { Keypress } from './terminal.js';

/** Keys are taken in turn, each after the reading that the one before it began, so typing ahead is safe. */
export function keyHandler(ui: Dashboard): (key: Keypress) => void {
  let turn = Promise.resolve();
  return (key) => {
    if (key.name === 'ctrl+c') {
      ui.emit('quit');
    }
    turn = turn
      .then(async () => {
        ui.notice = null;
        ui.listing.isUntouched = false;
        await (ui.dialog ? pressInDialog(ui, ui.dialog, key) : press(ui, key.name));
      })
      .catch((error) => ui.report(error))
      .finally(() => ui.changed());
  };
}

function pressInDialog(ui: Dashboard, dialog: Dialog, key: Keypress): unknown {
  const isEnter = key.name === 'return' || key.name === 'enter';
  if (key.name === 'escape') {
    ui.dialog = null;
  } else if (dialog instanceof Form) {
    return isEnter ? void submit(ui, dialog) : dialog.press(key);
  } else if (dialog instanceof Menu) {
    const choice = isEnter && dialog.matches[dialog.index];
    ui.dialog = choice ? null : dialog;
    return choice ? choice.choose() : dialog.press(key);
  } else if (!dialog.pager.scroll(key.name) && (isEnter || key.name === 'q')) {
    ui.dialog = null;
  }
}

function press(ui: Dashboard, key: string): unknown {
  const { listing, detail } = ui;
  if ((ui.isZoomed || key === 'pageup' || key === 'pagedown') && detail.pager.scroll(key)) {
    return;
  }
  const showPane = (place: number) => ui.show(paneNames.at(place % paneNames.length) ?? 'Home');
  switch (key) {
    case 'ctrl+k':
    case ':':
      return openPalette(ui);
    case '?':
      return openHelp(ui);
    case 'q':
      return ui.emit('quit');
    case 'tab':
    case 'shift+tab':
      return showPane(paneNames.indexOf(listing.pane) + (key === 'tab' ? 1 : -1));
    case 'left':
    case 'right':
      detail.turn(key === 'right' ? 1 : -1);
      return ui.refocus();
    case 'return':
      ui.isZoomed = !ui.isZoomed;
      return;
    case 'escape':
      return ui.isZoomed ? press(ui, 'return') : ui.show(listing.source?.title ? listing.pane : 'Home');
    case ']':
    case '[':
      return ui.list(listing.turned(key === ']' ? 1 : -1) ?? listing);
    default:
      return paneNames[Number(key) - 1] ? showPane(Number(key) - 1) : moveOrAct(ui, key);
  }
}

async function moveOrAct(ui: Dashboard, key: string): Promise<void> {
  const step = { up: -1, k: -1, down: 1, j: 1, home: -Infinity, end: Infinity }[key];
  if (step !== undefined) {
    ui.listing.move(step);
    ui.changed();
    void ui.refocus();
    return;
  }
  if (Object.keys(ui.focus).length === 0) {
    await ui.refocus();
  }
  const command = commandForKey(ui, key);
  await (command && start(ui, command));
}
