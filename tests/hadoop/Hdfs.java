import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Usage: Hdfs FOLDER PORT. Runs a NameNode and a DataNode on loopback until it is killed. */
public class Hdfs {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        // Small, so that files have many blocks and listings have many pages.
        settings.setLong("dfs.blocksize", 8 << 20);
        settings.setInt("dfs.ls.limit", 100);
        new MiniDFSCluster.Builder(settings, new File(arguments[0], "data"))
                .nameNodePort(Integer.parseInt(arguments[1]))
                .build()
                .waitActive();
        Files.createFile(Path.of(arguments[0], "ready"));
        Thread.currentThread().join();
    }
}
