<?xml version="1.0" encoding="UTF-8"?>
<!-- A pipeline as a data set of the Deep Java Library. The tests train with PyTorch on the CPU. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.feedline</groupId>
    <artifactId>feedline-parent</artifactId>
    <version>${revision}</version>
  </parent>
  <artifactId>feedline-djl</artifactId>
  <description>A Feedline pipeline as a data set of the Deep Java Library</description>

  <properties>
    <module.name>io.feedline.djl</module.name>
    <djl.version>0.36.0</djl.version>
    <torch.version>2.7.1</torch.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.feedline</groupId>
      <artifactId>feedline</artifactId>
      <version>${revision}</version>
    </dependency>
    <dependency>
      <groupId>ai.djl</groupId>
      <artifactId>api</artifactId>
      <version>${djl.version}</version>
    </dependency>
  </dependencies>

  <build>
    <testSourceDirectory>${tests}/djl</testSourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- Without the first two, DJL reports its use over the network. -->
          <environmentVariables>
            <DJL_OFFLINE>true</DJL_OFFLINE>
            <OPT_OUT_TRACKING>true</OPT_OUT_TRACKING>
            <DJL_CACHE_DIR>${project.build.directory}/cache</DJL_CACHE_DIR>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Large, and needed only to run the tests. -->
    <profile>
      <id>engine</id>
      <dependencies>
        <dependency>
          <groupId>ai.djl.pytorch</groupId>
          <artifactId>pytorch-engine</artifactId>
          <version>${djl.version}</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>ai.djl.pytorch</groupId>
          <artifactId>pytorch-jni</artifactId>
          <version>${torch.version}-${djl.version}</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>ai.djl.pytorch</groupId>
          <artifactId>pytorch-native-cpu</artifactId>
          <version>${torch.version}</version>
          <classifier>linux-x86_64</classifier>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
