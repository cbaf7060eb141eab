import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** Counts the words of a file with Hadoop's own mapper and combiner, and prints the result. */
public class WordCount {
  public static void main(String[] arguments) throws Exception {
    var scratch = Files.createTempDirectory("hadoop-peer");
    var settings = new Configuration();
    settings.set("hadoop.tmp.dir", scratch.toString());
    settings.setInt("mapreduce.local.map.tasks.maximum", Runtime.getRuntime().availableProcessors());
    settings.setInt("mapreduce.client.completion.pollinterval", 100);

    var job = Job.getInstance(settings);
    job.setMapperClass(TokenCounterMapper.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, new Path(arguments[0]));
    FileOutputFormat.setOutputPath(job, new Path(scratch.resolve("out").toString()));
    if (!job.waitForCompletion(false)) {
      throw new IllegalStateException("the job failed");
    }
    Files.copy(scratch.resolve("out/part-r-00000"), System.out);
    System.out.flush();
    FileUtil.fullyDelete(scratch.toFile());
  }
}
