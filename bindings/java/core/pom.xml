<?xml version="1.0" encoding="UTF-8"?>
<!-- The binding. It depends on nothing but java.base. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.feedline</groupId>
    <artifactId>feedline-parent</artifactId>
    <version>${revision}</version>
  </parent>
  <artifactId>feedline</artifactId>
  <description>Turns files, or a program's own buffers, into batches of tensors on the GPU</description>

  <properties>
    <module.name>io.feedline</module.name>
    <!-- A heap of fixed size, so that what grows in the soak is native memory. -->
    <argLine>-Xcheck:jni -XX:+UseSerialGC -Xms256m -Xmx256m -XX:+AlwaysPreTouch</argLine>
  </properties>

  <build>
    <testSourceDirectory>${tests}/core</testSourceDirectory>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
        <version>3.6.0</version>
        <executions>
          <execution>
            <goals><goal>add-source</goal></goals>
            <configuration>
              <sources><source>${feedline.build}/java/generated</source></sources>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <compileSourceRoots combine.children="append">
                <root>${feedline.source}/bench/java</root>
                <root>${feedline.source}/samples/java</root>
              </compileSourceRoots>
              <testExcludes>
                <exclude>serving/**</exclude>
                <exclude>spark/**</exclude>
              </testExcludes>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
