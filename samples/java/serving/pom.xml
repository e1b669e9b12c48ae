<?xml version="1.0" encoding="UTF-8"?>
<!-- An image service that batches its requests into ONNX Runtime. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.feedline</groupId>
    <artifactId>feedline-parent</artifactId>
    <version>${revision}</version>
    <relativePath>../../../bindings/java</relativePath>
  </parent>
  <artifactId>feedline-serving-sample</artifactId>

  <dependencies>
    <dependency>
      <groupId>io.feedline</groupId>
      <artifactId>feedline</artifactId>
      <version>${revision}</version>
    </dependency>
    <dependency>
      <groupId>com.microsoft.onnxruntime</groupId>
      <artifactId>onnxruntime</artifactId>
      <version>1.22.0</version>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>.</sourceDirectory>
    <testSourceDirectory>${tests}/serving</testSourceDirectory>
  </build>
</project>
