import { Box } from 'ink';
import { type Dialog, Form, Menu } from '../dialogs.js';
import type { Size } from '../terminal.js';
import { dim, type Line, labelled, plain, wrap } from '../text.js';
import { around, Ends, Lines, Panel, Rule } from './lines.js';

const labelColumns = 13;
const heading = (text: string): Line => [{ text, colour: 'bold' }];

export function DialogView({ dialog, size }: { dialog: Dialog; size: Size }) {
  if (dialog instanceof Menu) {
    return <MenuView menu={dialog} size={size} />;
  }
  if (dialog instanceof Form) {
    return <FormView form={dialog} size={size} />;
  }
  return <Panel title={heading(dialog.title)} pager={dialog.pager} size={size} />;
}

function MenuView({ menu, size: { columns, rows } }: { menu: Menu; size: Size }) {
  const { matches, index } = menu;
  const lines = matches.flatMap((choice, place) => {
    const { line, group, note = '' } = choice;
    const isSelected = place === index;
    const left = [plain(isSelected ? '› ' : '  '), ...line.map((span) => ({ ...span, isInverse: isSelected }))];
    const opening = group && group !== matches[place - 1]?.group ? [heading(group)] : [];
    return [...opening.map((title) => ({ left: title, note: '', isSelected: false })), { left, note, isSelected }];
  });
  const selected = lines.findIndex(({ isSelected }) => isSelected);
  return (
    <Box flexDirection="column" width={columns}>
      <Rule
        title={heading(menu.title)}
        note={lines.length > rows - 2 ? `${index + 1} of ${matches.length}` : ''}
        columns={columns}
      />
      <Ends left={[dim('Search '), ...menu.search.line(columns - 12)]} right={[]} />
      {matches.length === 0 && <Ends left={[dim('  Nothing matches.')]} right={[]} />}
      {around(lines, selected, rows - 2).map(({ left, note }, place) => (
        <Ends key={place} left={left} right={[dim(note)]} />
      ))}
    </Box>
  );
}

function FormView({ form, size: { columns, rows } }: { form: Form; size: Size }) {
  const advice = form.problem ?? form.fields[form.index]?.hint;
  const { preview } = form;
  const below = [
    ...(preview ? [[plain('  '), ...preview]] : []),
    ...(advice ? [[], ...wrap([{ text: advice, colour: form.problem ? 'red' : 'dim' }], columns - 2).slice(0, 4)] : []),
  ];
  const fields = form.fields.map((_, index) => fieldLine(form, index, columns - labelColumns - 3));
  const controls = [...around(fields, form.index, Math.max(1, rows - below.length - 2)), ...below];
  const room = rows - controls.length - 1;
  const bodyRows = Math.min(room, form.body.window(columns - 2, room - 1).lines.length + 1);
  return (
    <Box flexDirection="column" width={columns}>
      <Panel title={heading(form.title)} pager={form.body} size={{ columns, rows: bodyRows }} />
      <Box flexDirection="column" paddingX={1} paddingTop={1}>
        <Lines lines={controls} />
      </Box>
    </Box>
  );
}

function fieldLine({ fields, index: active }: Form, index: number, width: number): Line {
  const { label = '', hint = '', options, editor } = fields[index] ?? {};
  const text = editor?.text ?? '';
  const isActive = index === active;
  const lead = [plain(isActive ? '› ' : '  '), ...labelled(label, '')];
  if (options) {
    const radios = options.map((option) => (option === text ? plain(`(•) ${option}  `) : dim(`( ) ${option}  `)));
    return [...lead, ...radios];
  }
  const resting = text === '' ? dim(`‹${hint.replace(/[:;] .*/, '')}›`) : plain(text);
  return [...lead, ...(isActive && editor ? editor.line(width) : [resting])];
}
