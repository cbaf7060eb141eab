import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Usage: Hdfs FOLDER PORT KEY=VALUE... Runs a NameNode and a DataNode until it is killed. */
public class Hdfs {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        for (String setting : Arrays.copyOfRange(arguments, 2, arguments.length)) {
            settings.set(setting.split("=")[0], setting.split("=")[1]);
        }
        new MiniDFSCluster.Builder(settings, new File(arguments[0], "data"))
                .nameNodePort(Integer.parseInt(arguments[1]))
                .build()
                .waitActive();
        Files.createFile(Path.of(arguments[0], "ready"));
        Thread.currentThread().join();
    }
}
