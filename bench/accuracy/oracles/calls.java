// Prints what javac resolves each call to, one a line, for brain_accuracy.py.
// Arguments: the repository. Input: its Java files, one a line.

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import java.nio.file.Path;
import java.util.*;
import javax.lang.model.element.*;
import javax.tools.*;

class Oracle {
  public static void main(String[] arguments) throws Exception {
    Path root = Path.of(arguments[0]);
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    var paths = new BufferedReader(new InputStreamReader(System.in)).lines().map(root::resolve).toList();
    var files = compiler.getStandardFileManager(null, null, null).getJavaFileObjectsFromPaths(paths);
    // Libraries are missing, so it must go on past errors.
    var options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW", "-Xmaxerrs", "1000000");
    JavacTask task = (JavacTask) compiler.getTask(null, null, error -> {}, options, null, files);
    var units = task.parse();
    task.analyze();
    Trees trees = Trees.instance(task);
    SourcePositions positions = trees.getSourcePositions();
    for (CompilationUnitTree unit : units) {
      new TreePathScanner<Void, Void>() {
        @Override
        public Void visitMethodInvocation(MethodInvocationTree call, Void none) {
          report(call, call.getMethodSelect());
          return super.visitMethodInvocation(call, none);
        }

        @Override
        public Void visitNewClass(NewClassTree call, Void none) {
          Tree type = call.getIdentifier();
          report(call, type instanceof ParameterizedTypeTree generic ? generic.getType() : type);
          return super.visitNewClass(call, none);
        }

        void report(Tree call, Tree callee) {
          long end = positions.getEndPosition(unit, callee);
          if (end < 0 || positions.getEndPosition(unit, call) < 0) return; // the compiler made it up
          Element target = trees.getElement(new TreePath(getCurrentPath(), callee));
          boolean isKnown = target != null && target.asType().getKind() != javax.lang.model.type.TypeKind.ERROR;
          TreePath place = isKnown ? trees.getPath(target) : null;
          String declared = "\t\t";
          if (place != null && positions.getEndPosition(place.getCompilationUnit(), place.getLeaf()) >= 0) {
            CompilationUnitTree other = place.getCompilationUnit();
            long start = positions.getStartPosition(other, place.getLeaf());
            declared = name(other) + "\t" + other.getLineMap().getLineNumber(start) + "\t" + target.getSimpleName();
          }
          String spelling = callee instanceof MemberSelectTree member ? member.getIdentifier().toString() : callee.toString();
          LineMap lines = unit.getLineMap();
          System.out.println(String.join("\t", name(unit),
              "" + lines.getLineNumber(positions.getStartPosition(unit, call)), "" + lines.getLineNumber(end - 1),
              spelling, isKnown ? "known" : "", declared));
        }

        String name(CompilationUnitTree file) {
          return root.relativize(Path.of(file.getSourceFile().toUri())).toString();
        }
      }.scan(unit, null);
    }
  }
}
