import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import weka.attributeSelection.ASEvaluation;
import weka.attributeSelection.AttributeEvaluator;
import weka.attributeSelection.BestFirst;
import weka.attributeSelection.CfsSubsetEval;
import weka.classifiers.trees.J48;
import weka.core.Attribute;
import weka.core.FastVector;
import weka.core.Instance;
import weka.core.Instances;

/**
 * Prints the minimum time in seconds, then the result, of a Weka method.
 * Arguments: table path, row count, column count, J48 or an evaluator name, training row count, and
 * classification or regression.
 */
public class Weka {
    public static void main(String[] arguments) throws Exception {
        int n = Integer.parseInt(arguments[1]), d = Integer.parseInt(arguments[2]);
        DoubleBuffer table = ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[0]))).asDoubleBuffer();
        FastVector attributes = new FastVector(), classes = new FastVector();
        for (int j = 0; j < d - 1; j++) attributes.addElement(new Attribute("x" + j));
        boolean isRegression = arguments[5].equals("regression");
        for (int i = 0; i < n && !isRegression; i++) {
            while (classes.size() <= table.get((d - 1) * n + i)) classes.addElement("c" + classes.size());
        }
        attributes.addElement(isRegression ? new Attribute("target") : new Attribute("class", classes));
        Instances all = new Instances("data", attributes, n);
        all.setClassIndex(d - 1);
        for (int i = 0; i < n; i++) {
            double[] row = new double[d];
            for (int j = 0; j < d; j++) row[j] = table.get(j * n + i);
            all.add(new Instance(1, row));
        }
        Instances train = new Instances(all, 0, Integer.parseInt(arguments[4]));

        if (arguments[3].equals("CfsSubsetEval")) {
            runCfs(train);
            return;
        }
        boolean isTree = arguments[3].equals("J48");
        J48 tree = new J48();
        ASEvaluation evaluator = isTree ? null : ASEvaluation.forName("weka.attributeSelection." + arguments[3], null);
        double minSeconds = Double.MAX_VALUE, totalSeconds = 0;
        for (int round = 0; round < 2 || (totalSeconds < 3 && round < 50); round++) {  // repeat until the JIT has warmed up
            long start = System.nanoTime();
            if (isTree) tree.buildClassifier(train); else evaluator.buildEvaluator(train);
            double time = (System.nanoTime() - start) / 1e9;
            minSeconds = Math.min(minSeconds, time);
            totalSeconds += time;
        }
        StringBuilder values = new StringBuilder(isTree ? tree.measureTreeSize() + " " : "");
        for (int index = 0; index < (isTree ? n : d - 1); index++) {
            values.append(isTree ? tree.classifyInstance(all.instance(index)) : ((AttributeEvaluator) evaluator).evaluateAttribute(index));
            values.append(" ");
        }
        System.out.println(minSeconds + "\n" + values);
    }

    /** Prints the CPU time of a best-first search, then the selected indices. */
    static void runCfs(Instances train) throws Exception {
        double minSeconds = Double.MAX_VALUE, totalSeconds = 0;
        int[] selected = {};
        for (int round = 0; round < 2 || (totalSeconds < 2 && round < 50); round++) {
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            CfsSubsetEval evaluator = new CfsSubsetEval();
            evaluator.setLocallyPredictive(false);
            evaluator.buildEvaluator(train);
            selected = new BestFirst().search(evaluator, train);
            double time = (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start) / 1e9;
            minSeconds = Math.min(minSeconds, time);
            totalSeconds += time;
        }
        System.out.println(minSeconds);
        for (int feature : selected) System.out.print(feature + " ");
    }
}
