<?xml version="1.0" encoding="UTF-8"?>
<!-- A Spark job that reads one shard in each partition. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.feedline</groupId>
    <artifactId>feedline-parent</artifactId>
    <version>${revision}</version>
    <relativePath>../../../bindings/java</relativePath>
  </parent>
  <artifactId>feedline-spark-sample</artifactId>

  <properties>
    <argLine>--add-opens=java.base/sun.nio.ch=ALL-UNNAMED -XX:TieredStopAtLevel=1</argLine>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.feedline</groupId>
      <artifactId>feedline</artifactId>
      <version>${revision}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_2.13</artifactId>
      <version>4.0.2</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>.</sourceDirectory>
    <testSourceDirectory>${tests}/spark</testSourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <environmentVariables>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
            <SPARK_LOCAL_HOSTNAME>localhost</SPARK_LOCAL_HOSTNAME>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
