// For each call in the given files, the declarations that the TypeScript compiler takes it to name.
// usage: node brain_oracle.js TYPESCRIPT ROOT < {"all": [...], "sample": [...]}
const fs = require("fs");
const path = require("path");
const ts = require(process.argv[2]);

const root = process.argv[3];
const { all, sample } = JSON.parse(fs.readFileSync(0, "utf8"));
const lineOf = (node, at) => node.getSourceFile().getLineAndCharacterOfPosition(at).line + 1;
const isCode = (node) => node && (ts.isFunctionLike(node) || ts.isClassLike(node));

function optionsOf(config) {
  const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
  const own = config ? ts.getParsedCommandLineOfConfigFile(config, {}, host)?.options : {};
  return {
    ...{ target: ts.ScriptTarget.ESNext, jsx: ts.JsxEmit.Preserve, esModuleInterop: true },
    ...own,
    ...{ module: ts.ModuleKind.Preserve, moduleResolution: ts.ModuleResolutionKind.Bundler },
    ...{ allowJs: true, noEmit: true },
  };
}

// A parameter, or a local variable that holds who knows what, is no definition of a code graph.
function isDefinition(node) {
  if (ts.isParameter(node)) return ts.isParameterPropertyDeclaration(node, node.parent);
  if (ts.isVariableDeclaration(node) || ts.isBindingElement(node)) {
    return isCode(node.initializer) || !ts.findAncestor(node, (each) => isCode(each) || ts.isBlock(each));
  }
  if (ts.isPropertyAssignment(node)) return isCode(node.initializer);
  return !ts.isShorthandPropertyAssignment(node) && !ts.isSourceFile(node);
}

function site(checker, call, callee) {
  while (ts.isNonNullExpression(callee) || ts.isParenthesizedExpression(callee)) callee = callee.expression;
  const name = ts.isPropertyAccessExpression(callee) ? callee.name : callee;
  if (!ts.isMemberName(name) && name.kind !== ts.SyntaxKind.SuperKeyword) return null;
  let symbol = checker.getSymbolAtLocation(name);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  const named = symbol?.declarations ?? [];
  // What the name is an alias of counts too: `const f = g`, `{ f }`, or the function that `f.call` calls.
  const isIndirect = ts.isPropertyAccessExpression(callee) && ["call", "apply"].includes(name.text);
  const type = checker.getTypeAtLocation(isIndirect ? callee.expression : callee);
  const signature = checker.getResolvedSignature(call)?.declaration;
  const held = isIndirect && checker.getSymbolAtLocation(callee.expression);
  const given = named.map((node) =>
    ts.isPropertyAssignment(node)
      ? checker.getSymbolAtLocation(node.initializer)
      : checker.getShorthandAssignmentValueSymbol(node),
  );
  const aliased = [type.symbol, type.aliasSymbol, held, ...given].flatMap((each) => each?.declarations ?? []);
  const place = (node) => {
    const label = ts.getNameOfDeclaration(node) ?? node;
    const file = path.relative(root, node.getSourceFile().fileName);
    return [file, lineOf(node, label.getStart()), label === node ? "" : label.getText()];
  };
  const isOurs = (node) => known.has(place(node)[0]);
  return {
    path: path.relative(root, call.getSourceFile().fileName),
    first_line: lineOf(call, call.getStart()),
    line: lineOf(call, name.getStart()),
    name: name.getText(),
    targets: [...named, ...aliased, ...(signature ? [signature] : [])].filter(isOurs).map(place),
    is_known: named.length > 0,
    is_wanted: named.some((node) => isOurs(node) && isDefinition(node)),
  };
}

const known = new Set(all);
const projects = new Map();
for (const file of sample) {
  const config = ts.findConfigFile(path.dirname(path.join(root, file)), ts.sys.fileExists);
  const key = config?.startsWith(root) ? config : "";
  projects.set(key, [...(projects.get(key) ?? []), path.join(root, file)]);
}
const sites = [];
for (const [config, files] of projects) {
  const program = ts.createProgram(files, optionsOf(config));
  const checker = program.getTypeChecker();
  const visit = (node) => {
    const isComponent = ts.isJsxOpeningLikeElement(node) && !/^[a-z][^.]*$/.test(node.tagName.getText());
    if (isComponent) sites.push(site(checker, node, node.tagName));
    if (ts.isCallExpression(node) || ts.isNewExpression(node)) sites.push(site(checker, node, node.expression));
    if (ts.isTaggedTemplateExpression(node)) sites.push(site(checker, node, node.tag));
    ts.forEachChild(node, visit);
  };
  files.forEach((file) => visit(program.getSourceFile(file)));
}
console.log(JSON.stringify(sites.filter(Boolean)));
