import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { printableLines } from '../../../base/printable.js';

/** A link or a picture is told of, and never followed or fetched. Headings stand below the page's own. */
const components: Components = {
  a: ({ children, href }) => (
    <>
      {children}
      {href && children !== href && <span className="muted"> ({href})</span>}
    </>
  ),
  img: ({ alt, src }) => <span className="muted">{`[picture: ${alt || 'no title'}, ${src}]`}</span>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  h1: 'h3',
  h2: 'h3',
};

export default function Markdown({ text }: { text: string }) {
  return (
    <div className="prose">
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={components} urlTransform={(url) => url}>
        {printableLines(text)}
      </ReactMarkdown>
    </div>
  );
}
